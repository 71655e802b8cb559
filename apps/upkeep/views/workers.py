from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from apps.projects.access import require_site_admin
from apps.runs import leases
from apps.upkeep.load import Load


@require_GET
def workers(request: HttpRequest) -> HttpResponse:
    require_site_admin(request.user)
    load = Load()
    context = {
        "load": load,
        "workers": [one for one in load.members if one.process.role == leases.WORKER],
        "schedulers": [one for one in load.members if one.process.role == leases.SCHEDULER],
        "running": sum(one.running for one in load.members if one.alive),
        "capacity": sum(worker.capacity for worker in load.workers),
        "queued": sum(queue.ready + queue.held for queue in load.queues),
    }
    page = "upkeep/_load.html" if "HX-Request" in request.headers else "upkeep/workers.html"
    return render(request, page, context)
