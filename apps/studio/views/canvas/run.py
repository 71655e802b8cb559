from django.http import HttpRequest, HttpResponse


def run_workflow_draft(request: HttpRequest, project: str, pk: int) -> HttpResponse:
    return HttpResponse(status=204)
