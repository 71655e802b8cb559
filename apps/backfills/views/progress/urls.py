from django.urls import path

from apps.backfills.views.progress import calendar, controls, graph, listing, page

urlpatterns = [
    path("backfills/", listing.backfills, name="backfills"),
    path("backfills/<int:pk>/", page.backfill, name="backfill"),
    path("backfills/<int:pk>/tasks/<int:task_id>/", page.backfill_task, name="backfill_task"),
    path("backfills/<int:pk>/shape/", graph.backfill_shape, name="backfill_shape"),
    path("backfills/<int:pk>/states/", graph.backfill_states, name="backfill_states"),
    *(
        path(
            f"backfills/<int:pk>/{action}/",
            controls.control_backfill,
            {"action": action},
            name=f"{action}_backfill",
        )
        for action in controls.CONTROLS
    ),
    path("workflows/calendar/", calendar.slot_calendar, name="slot_calendar"),
    path("workflows/calendar/day/", calendar.slot_day, name="slot_day"),
]
