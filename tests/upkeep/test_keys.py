import pytest
from django.core.management import CommandError, call_command

from apps.projects.models import Secret
from apps.projects.secrets import encryption_keys, key_file, reveal_secret, store_secret
from apps.upkeep import keys, presence
from apps.upkeep.models import Presence


@pytest.fixture
def stored(home, project):
    return {store_secret(project.pk, text): text for text in ("one", "two", "三")}


def revealed(project):
    return {secret.pk: reveal_secret(project.pk, secret.pk) for secret in Secret.objects.all()}


def serving(**fields):
    fields = {"home": presence.this_home(), "keys": presence.key_fingerprints()} | fields
    Presence(1, "worker", "far:1", lease_until="2999-01-01T00:00Z", **fields).save()


def test_an_interrupted_rotation_loses_nothing(stored, project, monkeypatch, settings):
    [old] = encryption_keys()
    serving()

    def cut_short(read=keys.stored_secrets):
        yield next(read())
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(CommandError, match="Interrupted"):
        patch.setattr(keys, "stored_secrets", cut_short)
        call_command("rotate_key")
    assert revealed(project) == stored

    call_command("rotate_key")
    assert key_file().stat().st_mode & 0o777 == 0o600
    settings.ENCRYPTION_KEYS = encryption_keys()[:1]
    assert [old] != settings.ENCRYPTION_KEYS
    assert revealed(project) == stored


def test_a_secret_set_during_a_rotation_keeps_its_new_value(stored, project, monkeypatch):
    read = list(keys.stored_secrets())
    stored[store_secret(project.pk, "new", replacing=min(stored))] = "new"
    monkeypatch.setattr(keys, "stored_secrets", lambda: read)
    keys.rotate()
    assert revealed(project) == stored


def test_a_key_file_that_others_do_not_read_is_left_alone(stored):
    serving(home="another")
    with pytest.raises(CommandError, match="worker on far:1 does not read"):
        call_command("rotate_key")
    assert len(encryption_keys()) == 1


def test_keys_from_the_environment_rotate_once_all_have_them(stored, project, settings):
    [old], new = encryption_keys(), keys.new_key()
    serving()
    for given, words in (
        ([old], "OLD,NEW"),
        (["typo", old], "not a key"),
        ([new, old], "Another key comes first for the worker on far:1"),
    ):
        settings.ENCRYPTION_KEYS = given
        with pytest.raises(CommandError, match=words):
            call_command("rotate_key")
    serving()
    call_command("rotate_key")
    settings.ENCRYPTION_KEYS = [new]
    assert revealed(project) == stored

    settings.ENCRYPTION_KEYS = [new, old]
    Secret.objects.create(project=project, ciphertext="under a lost key")
    with pytest.raises(CommandError, match="No key opens 1 other secret"):
        call_command("rotate_key")
