from django.urls import path

from apps.lineage.views import page

urlpatterns = [
    path("lineage/", page.lineage_page, name="lineage"),
    path("lineage/search/", page.lineage_search, name="lineage_search"),
    path("lineage/rest/", page.lineage_rest, name="lineage_rest"),
]
