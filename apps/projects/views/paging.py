"""Long lists of people."""

from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import HttpRequest

PEOPLE_A_PAGE = 100
# Fewer are found by eye.
SEARCH_FROM = 15


def people_page(request: HttpRequest, people: QuerySet[Model], name: str) -> dict[str, object]:
    """The context of `_find_people.html` and of a table. `name` is the username's field."""
    text = request.GET.get("q", "").strip()[:150]
    found = people.filter(**{f"{name}__icontains": text}) if text else people
    page = Paginator(found, PEOPLE_A_PAGE).get_page(request.GET.get("page"))
    return {"page": page, "q": text, "can_search": text or page.paginator.count >= SEARCH_FROM}
