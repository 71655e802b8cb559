from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from apps.projects.forms import SignInForm
from apps.projects.views import account, home, settings, site

sign_in = LoginView.as_view(
    template_name="projects/sign_in.html",
    authentication_form=SignInForm,
    redirect_authenticated_user=True,
)

in_project = [
    path("", home.project_home, name="project_home"),
    path("settings/", settings.general, name="project_settings"),
    path("settings/members/", settings.members, name="members"),
    path("settings/members/new/", settings.add_member, name="add_member"),
    path("settings/members/<int:pk>/role/", settings.change_role, name="change_role"),
    path("settings/members/<int:pk>/remove/", settings.remove_member, name="remove_member"),
]

urlpatterns = [
    path("", home.home, name="home"),
    path("sign-in/", sign_in, name="sign_in"),
    path("sign-out/", login_not_required(LogoutView.as_view(next_page="sign_in")), name="sign_out"),
    path("account/", account.account, name="account"),
    path("account/tokens/new/", account.new_token, name="new_token"),
    path("account/tokens/<int:pk>/revoke/", account.revoke, name="revoke_token"),
    path("site/users/", site.users, name="users"),
    path("site/users/new/", site.new_user, name="new_user"),
    path("site/users/<int:pk>/", site.edit_user, name="edit_user"),
    path("site/users/<int:pk>/password/", site.user_password, name="user_password"),
    path("site/projects/", site.projects, name="projects"),
    path("site/projects/new/", site.new_project, name="new_project"),
    path("p/<str:project>/", include(in_project)),
]
