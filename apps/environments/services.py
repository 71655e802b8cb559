"""Site admins keep the lists; workers build them and say how that went."""

import re
import socket

from django.db import IntegrityError
from django.utils.translation import gettext as _

from apps.environments.models import LONGEST_NAME, Build, Environment
from apps.environments.recipe import Recipe
from apps.environments.requirements import read_requirements
from apps.errors import Problem, Refused
from apps.projects import audit
from apps.projects.access import require_site_admin
from apps.projects.models import User
from apps.transactions import writes

MAX_ENVIRONMENTS = 100
NAME = re.compile(rf"[A-Za-z0-9_-]{{1,{LONGEST_NAME}}}")


@writes
def create_environment(*, actor: User, name: str, text: str) -> Environment:
    require_site_admin(actor)
    if not NAME.fullmatch(name):
        message = _("A name is up to {most} letters, digits, - and _.").format(most=LONGEST_NAME)
        raise Refused(Problem(message, name="name"))
    taken = Problem(_("There is an environment named {name}.").format(name=name), name="name")
    if Environment.objects.filter(name__iexact=name).exists():
        raise Refused(taken)
    if Environment.objects.count() >= MAX_ENVIRONMENTS:
        message = _("There are {most} environments, which is the limit. Delete one first.")
        raise Refused(message.format(most=MAX_ENVIRONMENTS))
    requirements = read_requirements(text)
    try:
        environment = Environment.objects.create(name=name, text=text, requirements=requirements)
    except IntegrityError:
        raise Refused(taken) from None
    audit.record(actor, "environment.create", name, project_id=None, packages=requirements)
    return environment


@writes
def change_environment(*, actor: User, environment: Environment, text: str) -> None:
    """Comments and order change nothing that is built."""
    require_site_admin(actor)
    requirements, current = read_requirements(text), _locked(environment)
    current.text = text
    if set(requirements) != set(current.requirements):
        current.requirements = requirements
        _revise(current)
    current.save()
    audit.record(actor, "environment.change", current.name, project_id=None, packages=requirements)


@writes
def rebuild_environment(*, actor: User, environment: Environment) -> None:
    require_site_admin(actor)
    current = _locked(environment)
    _revise(current)
    current.save()
    audit.record(actor, "environment.rebuild", current.name, project_id=None)


@writes
def delete_environment(*, actor: User, environment: Environment) -> None:
    require_site_admin(actor)
    current = _locked(environment)
    audit.record(
        actor, "environment.delete", current.name, project_id=None, packages=current.requirements
    )
    current.delete()


def _locked(environment: Environment) -> Environment:
    if current := Environment.objects.select_for_update().filter(pk=environment.pk).first():
        return current
    raise Refused(_("{name} has been deleted.").format(name=environment.name))


def _revise(environment: Environment) -> None:
    environment.revision += 1
    environment.builds.all().delete()


def names() -> list[str]:
    return list(Environment.objects.values_list("name", flat=True))


def no_such_environment(name: str) -> str:
    return _(
        "There is no Python environment named {name}. Choose another in the task's settings, or "
        "ask a site admin to add it."
    ).format(name=name)


def recipe_named(name: str) -> Recipe:
    if environment := Environment.objects.defer("text").filter(name=name).first():
        return environment.recipe
    raise Refused(no_such_environment(name))


def recipes() -> list[Recipe]:
    return [environment.recipe for environment in Environment.objects.defer("text")]


@writes
def report_build(recipe: Recipe, home: str, state: Build.State, log: str) -> None:
    """A build of a list that has changed meanwhile is not recorded."""
    current = Environment.objects.filter(pk=recipe.environment_id, revision=recipe.revision)
    if environment := current.select_for_update().first():
        news = {"host": socket.gethostname(), "state": state, "log": log.replace("\0", "")}
        environment.builds.update_or_create(home=home, defaults=news)
