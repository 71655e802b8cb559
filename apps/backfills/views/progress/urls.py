from django.urls import path

from apps.backfills.views.progress import calendar, listing, page

urlpatterns = [
    path("backfills/", listing.backfills, name="backfills"),
    path("backfills/<int:pk>/", page.backfill, name="backfill"),
    path("calendar/", calendar.slot_calendar, name="slot_calendar"),
]
