from django.db import migrations, models


def count_made(apps, schema_editor):
    backfills = apps.get_model("backfills", "Backfill").objects
    instances = apps.get_model("runs", "Instance").objects
    for pk in list(backfills.values_list("pk", flat=True)):
        made = instances.filter(run__step__backfill=pk).count()
        backfills.filter(pk=pk).update(made_count=made)


class Migration(migrations.Migration):
    dependencies = [("backfills", "0002_initial")]

    operations = [
        migrations.AddField(
            model_name="backfill",
            name="made_count",
            field=models.IntegerField(db_default=0, default=0),
        ),
        migrations.RunPython(count_made, migrations.RunPython.noop),
    ]
