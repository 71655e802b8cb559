from apps.api.terminal.listed import ListedCommand


class Command(ListedCommand):
    pass
