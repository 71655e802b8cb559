from django.urls import path

from apps.sources.views.uploads import dialog

urlpatterns = [
    path("upload/", dialog.upload, name="upload"),
    path("upload/begin/", dialog.begin, name="upload_begin"),
    path("upload/piece/", dialog.piece, name="upload_piece"),
    path("upload/preview/", dialog.preview, name="upload_preview"),
    path("upload/load/", dialog.load, name="upload_load"),
    path("upload/discard/", dialog.discard, name="upload_discard"),
]
