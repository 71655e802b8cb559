from django.urls import path

from apps.studio.views.approvals import deciding, listing, setting

urlpatterns = [
    path("approvals/", listing.approvals, name="approvals"),
    path("approvals/<int:pk>/", deciding.approval, name="approval"),
    path(
        "approvals/<int:pk>/changes/<int:part_id>/<str:key>/",
        deciding.approval_difference,
        name="approval_difference",
    ),
    path("studio/workflows/<int:pk>/approval/", listing.approval_mark, name="approval_mark"),
    path("settings/approvals/", setting.approval_setting, name="approval_setting"),
]
