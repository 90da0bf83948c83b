import pytest
from django.urls import reverse


@pytest.fixture
def desk(live_server, new_page):
    def open_desk(member, name="rate", **options):
        page = new_page(live_server.url, member.user, **options)
        page.goto(reverse(name, args=[member.study.code]))
        page.wait_for_selector("#sheet:visible, #rest:visible")
        return page

    return open_desk
