import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('annotation', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Validation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('by', models.CharField(blank=True, max_length=150)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('number', models.PositiveIntegerField()),
                ('judge', models.CharField(max_length=200)),
                ('version', models.CharField(max_length=100)),
                ('judge_digest', models.CharField(max_length=64)),
                ('sample', models.CharField(blank=True, max_length=200)),
                ('split', models.CharField(blank=True, max_length=100)),
                ('criteria', models.JSONField()),
                ('thresholds', models.JSONField()),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='validations', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Outcome',
            fields=[
                ('by', models.CharField(blank=True, max_length=150)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('validation', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='outcome', serialize=False, to='agreement.validation')),
                ('decision', models.CharField(max_length=12)),
                ('data_hash', models.CharField(max_length=64)),
                ('first_repeat', models.PositiveSmallIntegerField()),
                ('last_repeat', models.PositiveSmallIntegerField()),
                ('uses', models.JSONField()),
                ('settings', models.JSONField()),
                ('report', models.TextField()),
                ('drift', models.JSONField(null=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='KeptResult',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64)),
                ('value', models.TextField(blank=True)),
                ('data_version', models.BigIntegerField(default=-1)),
                ('built_at', models.DateTimeField(null=True)),
                ('job', models.CharField(blank=True, max_length=32)),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.study')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('study', 'key'), name='one_kept_result')],
            },
        ),
        migrations.CreateModel(
            name='Approval',
            fields=[
                ('by', models.CharField(blank=True, max_length=150)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('outcome', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='approval', serialize=False, to='agreement.outcome')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.AddConstraint(
            model_name='validation',
            constraint=models.UniqueConstraint(fields=('study', 'number'), name='one_validation_of_a_number'),
        ),
    ]
