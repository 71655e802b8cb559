from django.http import Http404, HttpRequest, HttpResponse


def backfills(request: HttpRequest, project: str) -> HttpResponse:
    raise Http404
