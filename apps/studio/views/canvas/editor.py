from django.http import HttpRequest, HttpResponse


def workflow_editor(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return HttpResponse(status=204)
