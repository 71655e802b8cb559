from django.urls import path

from apps.runs.views.charts import gantt, graph

urlpatterns = [
    path("runs/<int:pk>/graph/", graph.run_graph, name="run_graph"),
    path("runs/<int:pk>/gantt/", gantt.run_gantt, name="run_gantt"),
]
