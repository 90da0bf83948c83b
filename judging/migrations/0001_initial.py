import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('annotation', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Connection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('preset', models.CharField(default='custom', max_length=20)),
                ('base_url', models.CharField(max_length=500)),
                ('key_env', models.CharField(blank=True, max_length=100)),
                ('secrets', models.TextField(blank=True)),
                ('parameters', models.JSONField(default=dict)),
                ('concurrency', models.PositiveSmallIntegerField(default=4)),
                ('timeout', models.PositiveIntegerField(default=180)),
                ('prices', models.JSONField(default=dict)),
                ('currency', models.CharField(default='USD', max_length=8)),
                ('resume_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Call',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('task', models.JSONField(default=dict)),
                ('repeat', models.PositiveSmallIntegerField(default=1)),
                ('order', models.CharField(blank=True, max_length=2)),
                ('trial', models.BooleanField(default=False)),
                ('status', models.CharField(blank=True, choices=[('ok', 'Answered'), ('refused', 'Refused'), ('filtered', 'Filtered'), ('truncated', 'Reply cut short'), ('prompt_cut', 'Prompt cut short'), ('unreadable', 'Unreadable'), ('failed', 'Failed')], max_length=12)),
                ('problem', models.TextField(blank=True)),
                ('errors', models.PositiveSmallIntegerField(default=0)),
                ('held_until', models.DateTimeField(null=True)),
                ('holder', models.CharField(blank=True, max_length=32)),
                ('item', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.item')),
            ],
        ),
        migrations.CreateModel(
            name='Exchange',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('request', models.JSONField()),
                ('http_status', models.PositiveSmallIntegerField()),
                ('reply', models.TextField(blank=True)),
                ('input_tokens', models.PositiveIntegerField(null=True)),
                ('output_tokens', models.PositiveIntegerField(null=True)),
                ('cost', models.FloatField(null=True)),
                ('latency', models.FloatField()),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('call', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='exchanges', to='judging.call')),
            ],
        ),
        migrations.CreateModel(
            name='Judge',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('version', models.CharField(default='1', max_length=100)),
                ('kind', models.CharField(choices=[('imported', 'Imported'), ('llm', 'Llm'), ('panel', 'Panel'), ('field_match', 'Field Match')], default='imported', max_length=12)),
                ('family', models.CharField(blank=True, max_length=200)),
                ('settings', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('batch', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.batch')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='judges', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Passage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=32)),
                ('text', models.TextField()),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('model', models.CharField(max_length=200)),
                ('parameters', models.JSONField(default=dict)),
                ('family', models.CharField(blank=True, max_length=200)),
                ('system_prompt', models.TextField(blank=True)),
                ('split', models.CharField(blank=True, max_length=100)),
                ('repeats', models.PositiveSmallIntegerField(default=1)),
                ('language', models.CharField(default='en', max_length=5)),
                ('by_command', models.BooleanField(default=False)),
                ('state', models.CharField(choices=[('trial', 'Trial'), ('ready', 'Not started'), ('running', 'Running'), ('paused', 'Paused'), ('finishing', 'Finishing'), ('done', 'Finished'), ('canceled', 'Canceled')], db_index=True, default='trial', max_length=10)),
                ('halt', models.CharField(blank=True, choices=[('cap', 'The next call could pass the spending cap. Raise the cap to go on.'), ('key', 'The key is missing or was refused. An administrator can mend it in the connection.'), ('quota', 'The provider’s credit or quota is spent.'), ('address', 'The provider does not know this model or address.'), ('unreachable', 'The provider cannot be reached.'), ('limited', 'The provider keeps asking for a pause.'), ('failures', 'Many calls in a row have failed.'), ('unpriced', 'The cost of calls is unknown, so the cap cannot be kept.'), ('rubric', 'The rubric has changed. Cancel this run and start another.'), ('internal', 'The results could not be saved.')], max_length=12)),
                ('halt_detail', models.TextField(blank=True)),
                ('started', models.BooleanField(default=False)),
                ('planned', models.BooleanField(default=False)),
                ('total', models.PositiveIntegerField(default=0)),
                ('counts', models.JSONField(default=dict)),
                ('failures_in_a_row', models.PositiveIntegerField(default=0)),
                ('waits_in_a_row', models.PositiveIntegerField(default=0)),
                ('cap', models.FloatField(null=True)),
                ('spent', models.FloatField(null=True)),
                ('dearest_call', models.FloatField(default=0)),
                ('input_tokens', models.PositiveBigIntegerField(default=0)),
                ('output_tokens', models.PositiveBigIntegerField(default=0)),
                ('seconds', models.FloatField(default=0)),
                ('mean_size', models.FloatField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('connection', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='judging.connection')),
                ('judge', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='judging.judge')),
                ('sample', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.sample')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='annotation.study')),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.AddField(
            model_name='call',
            name='run',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='calls', to='judging.run'),
        ),
        migrations.CreateModel(
            name='Verdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('repeat', models.PositiveSmallIntegerField(default=1)),
                ('order', models.CharField(blank=True, max_length=2)),
                ('status', models.CharField(default='ok', max_length=20)),
                ('answers', models.JSONField(default=dict)),
                ('explanation', models.TextField(blank=True)),
                ('batch', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.batch')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='verdicts', to='annotation.item')),
                ('judge', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='verdicts', to='judging.judge')),
            ],
        ),
        migrations.AddConstraint(
            model_name='judge',
            constraint=models.UniqueConstraint(fields=('study', 'name', 'version'), name='one_judge_version'),
        ),
        migrations.AddConstraint(
            model_name='passage',
            constraint=models.UniqueConstraint(fields=('study', 'digest'), name='one_passage'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('state__in', ['done', 'canceled']), _negated=True), fields=('judge',), name='one_open_run_of_a_judge'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['run', 'id'], name='call_by_run'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['run', 'status', 'id'], name='call_by_status'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('trial', True)), fields=['run', 'id'], name='call_of_a_trial'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('held_until__isnull', False)), fields=['held_until'], name='call_held'),
        ),
        migrations.AddConstraint(
            model_name='call',
            constraint=models.UniqueConstraint(fields=('run', 'item', 'repeat', 'order'), name='one_call'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.UniqueConstraint(fields=('judge', 'item', 'repeat', 'order'), name='one_verdict'),
        ),
    ]
