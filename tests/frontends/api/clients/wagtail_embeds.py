"""Prints what Wagtail's `embed` template tag renders, with the setting in docs/integrations.md."""

import json
import os

import django
from django.conf import settings
from django.db import connection
from django.template import Context, Template

WAGTAILEMBEDS_FINDERS = [
    {
        "class": "wagtail.embeds.finders.oembed",
        "providers": [{"endpoint": "http://127.0.0.1/1/oembed", "urls": [r"^https?://.+$"]}],
        "options": {"key": "K", "card": "true"},
    }
]
settings.configure(
    WAGTAILEMBEDS_FINDERS=WAGTAILEMBEDS_FINDERS,
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "wagtail",
        "wagtail.embeds",
    ],
    STATIC_URL="/static/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()
# Wagtail stores each embed. Its other tables are not needed, and migrating them would be slow.
with connection.schema_editor() as editor:
    editor.create_model(django.apps.apps.get_model("wagtailembeds.Embed"))

template = Template("{% load wagtailembeds_tags %}{% embed url max_width=500 %}")
names = "PAGE", "PLAYER", "MISSING"
print(json.dumps({name: template.render(Context({"url": os.environ[name]})) for name in names}))
