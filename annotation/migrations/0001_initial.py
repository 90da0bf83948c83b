import annotation.models.studies
import django.db.models.deletion
import django.db.models.expressions
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('username', models.CharField(max_length=150, unique=True, verbose_name='Username')),
                ('spelling', models.CharField(blank=True, max_length=150)),
                ('language', models.CharField(blank=True, max_length=5)),
                ('is_admin', models.BooleanField(default=False)),
                ('is_active', models.BooleanField(default=True)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Batch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('published', models.BooleanField(default=False)),
                ('touched_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Item',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('source_id', models.CharField(max_length=300)),
                ('model', models.CharField(max_length=200)),
                ('family', models.CharField(blank=True, max_length=200)),
                ('model_b', models.CharField(blank=True, max_length=200)),
                ('family_b', models.CharField(blank=True, max_length=200)),
                ('length', models.PositiveIntegerField(default=0)),
                ('length_b', models.PositiveIntegerField(default=0)),
                ('cost', models.FloatField(null=True)),
                ('latency', models.FloatField(null=True)),
                ('failure', models.CharField(blank=True, max_length=200)),
                ('digest', models.CharField(max_length=32)),
                ('purpose', models.CharField(choices=[('independent', 'Independent'), ('second_look', 'Second look'), ('practice', 'Practice'), ('gold', 'Gold')], default='independent', max_length=12)),
                ('queued', models.BooleanField(default=True)),
                ('position', models.FloatField()),
                ('returned', models.BooleanField(default=False)),
                ('seats', models.PositiveSmallIntegerField()),
                ('open_seats', models.PositiveSmallIntegerField()),
                ('rated', models.PositiveSmallIntegerField(default=0)),
                ('state', models.CharField(choices=[('open', 'Being rated'), ('agreed', 'Agreed'), ('disputed', 'Disputed'), ('ruled', 'Ruled on')], default='open', max_length=10)),
                ('referred', models.BooleanField(default=False)),
                ('severity', models.FloatField(default=0)),
                ('votes_version', models.PositiveIntegerField(default=0)),
                ('batch', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.batch')),
            ],
        ),
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(allow_unicode=True, max_length=80, unique=True)),
                ('code', models.CharField(default=annotation.models.studies.new_token, max_length=32, unique=True)),
                ('state', models.CharField(choices=[('open', 'Open'), ('closed', 'Closed'), ('archived', 'Archived')], default='open', max_length=10)),
                ('settings', models.JSONField()),
                ('rubric_version', models.PositiveIntegerField(default=1)),
                ('model_names', models.JSONField(default=dict)),
                ('ready', models.BooleanField(default=True)),
                ('item_count', models.PositiveIntegerField(default=0)),
                ('data_version', models.PositiveBigIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='ApiToken',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('token_hash', models.CharField(max_length=64, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('used_on', models.DateField(null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='api_tokens', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Response',
            fields=[
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='response', serialize=False, to='annotation.item')),
                ('text', models.TextField(blank=True)),
                ('text_b', models.TextField(blank=True)),
                ('expected', models.JSONField(default=dict)),
                ('explanation', models.TextField(blank=True)),
                ('metadata', models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name='Member',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('is_rater', models.BooleanField(default=False)),
                ('is_arbiter', models.BooleanField(default=False)),
                ('is_researcher', models.BooleanField(default=False)),
                ('saw_models', models.BooleanField(default=False)),
                ('active', models.BooleanField(default=True)),
                ('cursor', models.FloatField(default=0)),
                ('joined_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='members', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Sample',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('design', models.JSONField(default=dict)),
                ('frozen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='samples', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='RubricVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('settings', models.JSONField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='rubric_versions', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(default=annotation.models.studies.new_token, max_length=32, unique=True)),
                ('function', models.CharField(max_length=200)),
                ('arguments', models.JSONField(default=dict)),
                ('language', models.CharField(default='en', max_length=5)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('running', 'Running'), ('done', 'Done'), ('failed', 'Failed')], db_index=True, default='waiting', max_length=8)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('leased_until', models.DateTimeField(null=True)),
                ('progress', models.FloatField(default=0)),
                ('result', models.JSONField(null=True)),
                ('problems', models.JSONField(default=list)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='annotation.study')),
            ],
        ),
        migrations.AddField(
            model_name='item',
            name='study',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.study'),
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('admin', 'Admin'), ('member', 'Member'), ('password', 'Password')], max_length=10)),
                ('token_hash', models.CharField(max_length=64, unique=True)),
                ('roles', models.JSONField(default=list)),
                ('name', models.CharField(blank=True, max_length=200)),
                ('expires_at', models.DateTimeField()),
                ('used_at', models.DateTimeField(null=True)),
                ('created_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='invitations', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('action', models.CharField(max_length=40)),
                ('details', models.JSONField(default=dict)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('user', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='events', to='annotation.study')),
            ],
        ),
        migrations.CreateModel(
            name='Document',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=32)),
                ('text', models.TextField()),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.study')),
            ],
        ),
        migrations.AddField(
            model_name='batch',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='batches', to='annotation.study'),
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=300)),
                ('digest', models.CharField(max_length=32)),
                ('scenario', models.CharField(blank=True, max_length=300)),
                ('split', models.CharField(blank=True, max_length=100)),
                ('tags', models.JSONField(default=list)),
                ('checklist', models.JSONField(default=list)),
                ('prompt', models.TextField(blank=True)),
                ('reference', models.TextField(blank=True)),
                ('batch', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.batch')),
                ('context', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.document')),
                ('study', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='tasks', to='annotation.study')),
            ],
        ),
        migrations.AddField(
            model_name='item',
            name='task',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='items', to='annotation.task'),
        ),
        migrations.CreateModel(
            name='Rating',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.PositiveIntegerField(default=1)),
                ('current', models.BooleanField(default=True)),
                ('answers', models.JSONField()),
                ('note', models.TextField(blank=True)),
                ('seconds', models.FloatField(null=True)),
                ('order', models.CharField(blank=True, max_length=2)),
                ('unblinded', models.BooleanField(default=False)),
                ('rubric_version', models.PositiveIntegerField(null=True)),
                ('submitted_at', models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ('purpose', models.CharField(choices=[('independent', 'Independent'), ('second_look', 'Second look'), ('practice', 'Practice'), ('gold', 'Gold')], default='independent', max_length=12)),
                ('flagged', models.BooleanField(default=False)),
                ('marks', models.JSONField(default=list)),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='ratings', to='annotation.item')),
                ('rater', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='ratings', to='annotation.member')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('item', 'rater', 'purpose', 'revision'), name='one_rating_revision'), models.UniqueConstraint(condition=models.Q(('current', True)), fields=('item', 'rater', 'purpose'), name='one_rating_per_person')],
            },
        ),
        migrations.CreateModel(
            name='Ruling',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('revision', models.PositiveIntegerField(default=1)),
                ('current', models.BooleanField(default=True)),
                ('answers', models.JSONField()),
                ('note', models.TextField(blank=True)),
                ('seconds', models.FloatField(null=True)),
                ('order', models.CharField(blank=True, max_length=2)),
                ('unblinded', models.BooleanField(default=False)),
                ('rubric_version', models.PositiveIntegerField(null=True)),
                ('submitted_at', models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ('cause', models.CharField(blank=True, choices=[('slip', 'Rater’s slip'), ('guidelines', 'Gap in the guidelines'), ('ambiguous', 'Ambiguous item')], max_length=10)),
                ('arbiter', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='rulings', to='annotation.member')),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='rulings', to='annotation.item')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('item', 'revision'), name='one_ruling_revision'), models.UniqueConstraint(condition=models.Q(('current', True)), fields=('item',), name='one_ruling')],
            },
        ),
        migrations.CreateModel(
            name='SampleItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('probability', models.FloatField(null=True)),
                ('selected', models.BooleanField(default=True)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='sample_entries', to='annotation.item')),
                ('sample', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='entries', to='annotation.sample')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('sample', 'item'), name='once_in_a_sample')],
            },
        ),
        migrations.CreateModel(
            name='Seat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('rater', 'Rater'), ('arbiter', 'Arbiter')], default='rater', max_length=8)),
                ('state', models.CharField(choices=[('held', 'Held'), ('done', 'Done'), ('skipped', 'Skipped'), ('expired', 'Expired'), ('declined', 'Declined')], default='held', max_length=8)),
                ('token', models.CharField(max_length=32, null=True)),
                ('swapped', models.BooleanField(default=False)),
                ('held_until', models.DateTimeField(null=True)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('decline_reason', models.CharField(blank=True, choices=[('conflict', 'Conflict of interest'), ('field', 'Outside my field')], max_length=20)),
                ('draft', models.JSONField(null=True)),
                ('item', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='annotation.item')),
                ('member', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='seats', to='annotation.member')),
            ],
            options={
                'indexes': [models.Index(fields=['member', 'role', 'state', 'changed_at'], name='seat_by_member'), models.Index(condition=models.Q(('token__isnull', False)), fields=['member', 'role', 'state', 'changed_at', 'token'], name='seat_dealt'), models.Index(condition=models.Q(('held_until__isnull', False)), fields=['held_until'], name='seat_hold')],
                'constraints': [models.UniqueConstraint(fields=('item', 'member'), name='one_seat_per_person'), models.UniqueConstraint(condition=models.Q(('token__isnull', False)), fields=('token',), name='one_seat_per_token'), models.UniqueConstraint(condition=models.Q(('role', 'arbiter'), ('state', 'held')), fields=('item',), name='one_arbiter')],
            },
        ),
        migrations.AddConstraint(
            model_name='sample',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='one_sample_of_a_name'),
        ),
        migrations.AddConstraint(
            model_name='rubricversion',
            constraint=models.UniqueConstraint(fields=('study', 'number'), name='one_rubric_version'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(fields=('study', 'user'), name='one_membership'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='one_member_of_a_name'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['study', 'id'], name='event_by_study'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(fields=['study', 'action', 'id'], name='event_by_action'),
        ),
        migrations.AddConstraint(
            model_name='document',
            constraint=models.UniqueConstraint(fields=('study', 'digest'), name='one_document'),
        ),
        migrations.AddConstraint(
            model_name='batch',
            constraint=models.UniqueConstraint(condition=models.Q(('published', False)), fields=('study',), name='one_import_at_a_time'),
        ),
        migrations.AddIndex(
            model_name='task',
            index=models.Index(fields=['study', 'key'], name='task_by_key'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(fields=['study', 'id'], name='item_by_study'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('open_seats__gt', 0), ('queued', True)), fields=['study', 'position'], name='item_open'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('returned', True)), fields=['study', 'position'], name='item_returned'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('state', 'disputed')), fields=['study', '-severity', 'position'], name='item_disputed'),
        ),
        migrations.AddIndex(
            model_name='item',
            index=models.Index(condition=models.Q(('purpose', 'independent'), _negated=True), fields=['study', 'purpose'], name='item_special'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.UniqueConstraint(fields=('study', 'source_id', 'model'), name='one_item'),
        ),
        migrations.AddConstraint(
            model_name='item',
            constraint=models.CheckConstraint(condition=models.Q(('rated__lte', django.db.models.expressions.CombinedExpression(models.F('seats'), '-', models.F('open_seats')))), name='never_overfilled'),
        ),
    ]
