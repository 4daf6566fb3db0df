from textwrap import dedent

SITE = {
    "manage.py": 'import django, os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")\n',
    "settings.py": """
        ROOT_URLCONF = "club.urls"
        INSTALLED_APPS = ["club"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": 1}]
    """,
    "club/__init__.py": "",
    "club/urls.py": """
        from django.urls import include, path
        inner = [path("roster/", print, name="roster")]
        urlpatterns = [path("edit/", print, name="edit"), path("club/", include(inner))]
    """,
    "club/models.py": """
        from django.db import models
        class Team(models.Model):
            name = models.TextField()
            def motto(self): ...
        class Member(models.Model):
            name = models.TextField()
            team = models.ForeignKey(Team, models.CASCADE, related_name="members")
    """,
    "club/templates/club/frame.html": "<main></main>\n",
}


def edited(path, old, new):
    assert old in SITE[path]
    return {path: SITE[path].replace(old, new)}


def test_new_queries(expect):
    views = """
        from django.core.exceptions import FieldError
        from django.db.models import Count, Q
        from django.shortcuts import get_object_or_404
        from club.models import Member, Team
        def wrong(team: Team):
            Team.objects.filter(title="a")  #! error
            Member.objects.filter(team__name__icontain="a")  #! error
            Team.objects.filter(Q(name="a") | ~Q(members__age=1))  #! error
            Team.objects.active()  #! error
            Team.objects.all().frist()  #! error
            Team.objects.order_by("-rank")  #! error
            Member.objects.select_related("name")  #! error
            Team.objects.create(nam="a")  #! error
            get_object_or_404(Team, slug="a")  #! error
            team.members.exclude(age=1)  #! error
            rows = Member.objects.all()
            rows = rows.filter(name="a")
            return rows.values("tem")  #! error
        def right(team: Team, Member):
            Team.objects.annotate(size=Count("members")).filter(size__gt=1).order_by("-size", "?")
            Team.objects.get_or_create(name="a", defaults={})
            Team.objects.filter(pk__in=[], members__isnull=True, members__team_id=1).update(name="")
            team.members.add(1)
            Member.objects.filter(anything=1)
            try:
                Team.objects.filter(optional=1)
            except FieldError:
                pass
    """
    expect(SITE, {"club/views.py": views})


def test_new_routes_and_templates(expect):
    views = """
        from django.shortcuts import redirect, render
        from django.urls import reverse
        def page(request, keys):
            reverse("edti")  #! error
            reverse("edit", args=[1])  #! error
            redirect("roster", pk=1)  #! error
            render(request, "club/fram.html")  #! error
            reverse("edit", kwargs=keys), redirect("/edit/"), redirect("roster", permanent=True)
            render(request, "club/frame.html"), render(request, "club/built.html")
    """
    page = """
        {% url "edit" %} {% url "gone" as link %} {% include name %} {# {% url "gone" %} #}
        {% if a %}{% url "gone" %}{% endif %}  #! error
        {% include "club/gone.html" %}  #! error
    """
    edits = {"club/views.py": views, "club/templates/club/page.html": page}
    edits["club/templates/club/frame.html"] = "\n{{ a|nofilter }}  #! error\n"
    expect(SITE | {".gitignore": "built.html\n"}, edits)


def test_routes_change_under_old_uses(expect):
    before = SITE | {
        "club/views.py": """
            from django.shortcuts import redirect
            def back(request):
                redirect("never-was")
                return redirect("roster")  #! error
        """,
        "club/templates/club/menu.html": "{% url 'edit' %}  #! error\n",
    }
    urls = SITE["club/urls.py"].replace("edit/", "edit/<int:pk>/")
    found = expect(before, {"club/urls.py": urls.replace("(inner)", "((inner, 'club'))")})
    assert {each.cause.path for each in found} == {"club/urls.py"}


def test_a_route_that_other_settings_bring_is_no_error(expect):
    urls = dedent(SITE["club/urls.py"]) + (
        "if not urlpatterns:\n"
        "    urlpatterns += [path('a/', print, name='beta'), path('b/', include('oidc.urls'))]\n"
    )
    menu = "{% url 'beta' %}\n{% url 'oidc_login' %}  #! warning\n"
    expect(SITE | {"club/urls.py": urls}, {"club/templates/club/menu.html": menu})


def test_a_template_that_is_extended_by_a_relative_name_moves(expect):
    before = SITE | {"club/templates/club/home.html": '{% extends "./frame.html" %}  #! error\n'}
    expect(before, {"club/templates/club/frame.html": None, "club/templates/club/shell.html": ""})


def test_models_change_under_old_uses(expect):
    before = SITE | {
        "club/views.py": """
            from club.models import Team
            def busy():
                return Team.objects.filter(members__isnull=False)  #! error
        """,
        "club/templates/club/team.html": "{{ team.name }}\n{{ team.motto }}  #! warning\n",
    }
    models = SITE["club/models.py"].replace('"members"', '"members", related_query_name="member"')
    expect(before, {"club/models.py": models.replace("motto", "slogan")})


def test_system_checks(expect):
    new = "def motto(self): ...\n            fee = models.DecimalField(max_digits=1)"
    [found] = expect(SITE, edited("club/models.py", "def motto(self): ...", f"{new}  #! error"))
    assert "Django's check fields.E13" in found.message  # The number differs by version.


def test_a_module_that_never_meets_django_does_not_start_it(expect):
    before = SITE | {"settings.py": "1 / 0\n", "club/sums.py": "A = 1\n"}
    expect(before, {"club/sums.py": "A = 2\n"})


def test_a_template_that_the_diff_leaves_unused_blocks_nothing(expect):
    before = SITE | {
        "club/views.py": "PAGE = 'club/edit.html'\n",
        "club/templates/club/edit.html": "{% url 'edit' %}  #! warning\n",
    }
    expect(before, edited("club/urls.py", '"edit"', '"other"') | {"club/views.py": None})


def test_a_broken_url_table(expect):
    urls = edited(
        "club/urls.py", 'roster/", print, name="roster")]', '<word:a>/", print)]  #! error'
    )
    expect(SITE, urls)


def test_a_site_that_logs_to_an_ignored_folder(expect):
    before = SITE | {"club/__init__.py": "open('logs/site.log', 'a')\n"}
    expect(before, {"club/templates/club/menu.html": "{% url 'gone' %}  #! error\n"})


def test_an_old_fault_is_not_new_because_only_the_head_had_cause_to_look(expect):
    before = SITE | {"club/templates/club/menu.html": "{% url 'never-was' %}\n"}
    expect(before, {"club/templates/club/frame.html": None})


def test_a_view_that_does_not_take_what_its_route_captures(expect):
    views = "def edit(request, pk): ...  #! warning\ndef show(request, **kwargs): ...\n"
    urls = """
        from django.urls import path
        from club.views import edit, show
        urlpatterns = [path("<int:pk>/edit/", edit), path("<int:pk>/", show)]
    """
    before = SITE | {"club/views.py": views, "club/urls.py": urls}
    expect(before, {"club/urls.py": urls.replace("int:pk", "int:team_id")})


def test_a_call_over_several_lines_is_reported_at_the_name(expect):
    views = """
        from django.shortcuts import render
        from django.urls import reverse
        def page(request):
            reverse(
                "edti"  #! error
            )
            return render(
                request,
                "club/fram.html",  #! error
            )
    """
    expect(SITE, {"club/views.py": views})


def test_a_base_that_does_not_start_leaves_the_site_unchecked(expect):
    before = SITE | {"club/models.py": "1 / 0\n"}
    edits = SITE | {"club/templates/club/menu.html": "{% url 'gone' %}\n"}
    expect(before, edits, ["club/templates/club/menu.html"])
