from django.urls import path

from apps.backfills.views.progress import calendar, listing, page

urlpatterns = [
    path("backfills/", listing.backfills, name="backfills"),
    path("backfills/<int:pk>/", page.backfill, name="backfill"),
    path("workflows/calendar/", calendar.slot_calendar, name="slot_calendar"),
    path("workflows/calendar/day/", calendar.slot_day, name="slot_day"),
]
