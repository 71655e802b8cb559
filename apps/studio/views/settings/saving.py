"""How a view answers a <draft-form>, whose controls stay in place while it saves."""

from collections.abc import Iterable

from django.forms import BaseForm
from django.http import JsonResponse

from apps.errors import Problem, Refused


def answer(problems: Iterable[Problem] = (), html: str = "") -> JsonResponse:
    """Each problem shows at the control that it names. `html` holds parts to bring up to date."""
    errors = [{"name": problem.name, "message": problem.message} for problem in problems]
    return JsonResponse({"errors": errors, "html": html}, status=422 if errors else 200)


def refuse_invalid(form: BaseForm) -> None:
    if not form.is_valid():
        raise Refused(
            *(
                Problem(str(message), name=name)
                for name, messages in form.errors.items()
                for message in messages
            )
        )
