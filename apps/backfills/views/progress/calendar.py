from django.http import Http404, HttpRequest, HttpResponse


def slot_calendar(request: HttpRequest, project: str) -> HttpResponse:
    raise Http404
