from django.http import HttpRequest, HttpResponse


def run_gantt(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return HttpResponse(status=204)
