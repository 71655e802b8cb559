from django.http import HttpRequest, HttpResponse


def run_graph(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return HttpResponse(status=204)
