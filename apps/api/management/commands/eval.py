from apps.api.management.base import ClientCommand


class Command(ClientCommand):
    pass
