import pytest

from rpd.web.markdown import render_default_markdown


def test_emphasis_and_single_line_breaks_are_kept():
    assert (
        render_default_markdown("*She waits.*\nThen **runs**.")
        == "<p><em>She waits.</em><br />\nThen <strong>runs</strong>.</p>\n"
    )


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**朝着岸边。**你握紧了刀。", "<strong>朝着岸边。</strong>你握紧了刀。"),
        ("他说**“快走”**就跑了", "他说<strong>“快走”</strong>就跑了"),
        ("*她笑了。*你好。*她走了。*", "<em>她笑了。</em>你好。<em>她走了。</em>"),
        ("*她说。**别动。**然后走了。*", "<em>她说。<strong>别动。</strong>然后走了。</em>"),
        ("三 * 四 * 五", "三 * 四 * 五"),
        ("**Stop.**Go", "**Stop.**Go"),
    ],
)
def test_emphasis_in_chinese_needs_no_spaces_around_it(text, html):
    assert render_default_markdown(text) == f"<p>{html}</p>\n"


def test_html_is_escaped():
    assert render_default_markdown("<b onclick=x>hi</b>") == "<p>&lt;b onclick=x&gt;hi&lt;/b&gt;</p>\n"


@pytest.mark.parametrize("url", ["javascript:alert(1)", "JaVa&#115;cript:x", "data:image/png;base64,AA", "/login"])
def test_only_http_and_mailto_urls_become_links(url):
    assert "<a" not in render_default_markdown(f"[go]({url}) ![see]({url}) <{url}>")


def test_an_image_is_rendered_as_a_link():
    assert render_default_markdown("![a <map>](https://a.test/m.png)") == (
        '<p><a href="https://a.test/m.png" target="_blank" rel="noopener noreferrer">a &lt;map&gt;</a></p>\n'
    )


def test_a_table_is_aligned_without_inline_styles():
    html = render_default_markdown("| a | b |\n|--:|---|\n| 1 | 2 |")
    assert '<td class="align-right">1</td>' in html
    assert "style" not in html
