from django.urls import path

from apps.studio.views.catalog import browsing

urlpatterns = [
    path("ide/catalog/", browsing.sources, name="catalog_sources"),
    path("ide/catalog/<int:pk>/", browsing.tables, name="catalog_tables"),
    path("ide/catalog/<int:pk>/table/", browsing.table, name="catalog_table"),
    path("ide/catalog/<int:pk>/sample/", browsing.sample, name="catalog_sample"),
]
