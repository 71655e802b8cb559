from django import template

register = template.Library()


@register.simple_tag
def why(instance: object) -> str:
    return ""


@register.simple_tag
def why_run(run: object) -> str:
    return ""
