from django.http import Http404, HttpRequest, HttpResponse


def backfill(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    raise Http404
