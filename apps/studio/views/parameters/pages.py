from django.http import HttpRequest, HttpResponse


def table(request: HttpRequest, project: str, pk: int = 0) -> HttpResponse:
    return HttpResponse("")
