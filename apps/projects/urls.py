from django.urls import include, path

from apps.projects.views import account, audit, entering, home, provider, settings, site

in_project = [
    path("", home.project_home, name="project_home"),
    path("settings/", settings.general, name="project_settings"),
    path("settings/audit/", audit.project_log, name="audit"),
    path("settings/members/", settings.members, name="members"),
    path("settings/members/new/", settings.add_member, name="add_member"),
    path("settings/members/<int:pk>/role/", settings.change_role, name="change_role"),
    path("settings/members/<int:pk>/remove/", settings.remove_member, name="remove_member"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("sign-in/", entering.sign_in, name="sign_in"),
    path("sign-in/forgot/", entering.forgot_password, name="forgot_password"),
    path("sign-in/reset/<int:pk>/<str:key>/", entering.reset_password, name="reset_password"),
    path("sign-in/oidc/", provider.start, name="oidc_start"),
    path("sign-in/oidc/callback/", provider.callback, name="oidc_callback"),
    path("sign-out/", entering.sign_out, name="sign_out"),
    path("account/", account.account, name="account"),
    path("account/tokens/new/", account.new_token, name="new_token"),
    path("account/tokens/<int:pk>/revoke/", account.revoke, name="revoke_token"),
    path("account/oidc/connect/", provider.connect, name="oidc_connect"),
    path("account/oidc/disconnect/", provider.disconnect, name="oidc_disconnect"),
    path("site/audit/", audit.site_log, name="site_audit"),
    path("site/users/", site.users, name="users"),
    path("site/users/new/", site.new_user, name="new_user"),
    path("site/users/<int:pk>/", site.edit_user, name="edit_user"),
    path("site/users/<int:pk>/password/", site.user_password, name="user_password"),
    path("site/users/<int:pk>/reset-link/", site.reset_link, name="reset_link"),
    path("site/projects/", site.projects, name="projects"),
    path("site/projects/new/", site.new_project, name="new_project"),
    path("p/<str:project>/", include(in_project)),
]
