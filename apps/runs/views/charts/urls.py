from django.urls import path

from apps.runs.views.charts import gantt, graph

urlpatterns = [
    path("runs/<int:pk>/graph/", graph.run_graph, name="run_graph"),
    path("runs/<int:pk>/graph/shape/", graph.run_shape, name="run_shape"),
    path("runs/<int:pk>/graph/states/", graph.run_states, name="run_states"),
    path("runs/<int:pk>/gantt/", gantt.run_gantt, name="run_gantt"),
]
