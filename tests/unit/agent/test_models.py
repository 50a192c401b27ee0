"""Prices, the cache's lifetime, and what is known of a model without a Models API."""

import io
from unittest.mock import Mock

import pytest
from PIL import Image

from bot.agent.model_client import ModelClient
from bot.agent.models.bedrock import BEDROCK
from bot.agent.models.caching import choose_lifetime
from bot.agent.models.facts import infer_facts_from_name
from bot.agent.models.prices import Prices, look_up_listing, read_prices
from bot.agent.models.provider import Provider
from bot.errors import Problem
from bot.sessions.conversation.images import MAX_BYTES, shrink_image
from bot.settings.schema import BadSetting, Settings
from tests.fakes.documents import picture
from tests.fakes.model import clouds

PRICES = '{"café": {"input": 2, "output": 10}}'


def test_the_price_list_gives_the_window_and_what_the_library_itself_charges():
    import genai_prices

    listing = look_up_listing("anthropic", "claude-haiku-5-5")
    assert listing.window == 1_000_000 and listing.prices.above
    for reads in (1_000, 600_000):
        used = {"input": 10, "output": 20, "cache_write": 300, "cache_write_1h": 400, "cache_read": reads}
        usage = genai_prices.Usage(
            input_tokens=710 + reads,
            output_tokens=20,
            cache_write_tokens=700,
            cache_write_1h_tokens=400,
            cache_read_tokens=reads,
        )
        theirs = genai_prices.calc_price(usage, "claude-haiku-5-5", provider_id="anthropic").total_price
        assert listing.prices.compute_dollars(used) == pytest.approx(float(theirs))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_price_file_reads_however_it_was_saved_and_cache_prices_follow_the_input(tmp_path, encoding):
    (tmp_path / "prices.json").write_bytes(PRICES.encode(encoding))
    assert read_prices(tmp_path / "prices.json") == {"café": Prices({"input": 2, "output": 10})}
    used = {"cache_write": 10**6, "cache_write_1h": 10**6, "cache_read": 10**6, "web_search": 3}
    assert Prices({"input": 2, "output": 10}).compute_dollars(used) == pytest.approx(2.5 + 4 + 0.2 + 0.03)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot be read"),
        (PRICES[:-1], "line 1"),
        (PRICES.replace("output", "out"), "café → out: .*'cache_read'"),
        (PRICES.replace("10", "-1"), "café → output"),
        ('{"a": {"input": 1}}', "`output` price for a"),
    ],
)
def test_a_bad_price_file_stops_the_start_and_names_the_fault(tmp_path, content, words):
    if content:
        (tmp_path / "prices.json").write_text(content, "utf-8")
    with pytest.raises(BadSetting, match=words):
        ModelClient(Settings(prices=tmp_path / "prices.json"))


def test_a_cloud_names_the_setting_or_the_extra_that_it_lacks():
    with pytest.raises(BadSetting, match="needs ANTHROPIC_VERTEX_PROJECT_ID"):
        ModelClient(Settings(model_provider="vertex"))
    with pytest.raises(BadSetting, match=r"codeplot-slack\[toy\]"):
        Provider("toy", "Toy", print, "", "", "", package="toy_cloud.auth").check_settings(Settings())


def test_a_clouds_secrets_are_redacted_only_when_it_is_used():
    values = {"AWS_SECRET_ACCESS_KEY": "test"}
    assert Settings.from_values(values).list_secrets() == []
    assert Settings.from_values({**values, "CODEPLOT_MODEL_PROVIDER": "Bedrock"}).list_secrets() == ["test"]


@pytest.mark.parametrize(("typed", "dollars"), [("5", 5), ("$2.50", 2.5), ("1,000 USD", 1_000), ("2,50", None)])
def test_a_cap_reads_as_people_write_dollars(typed, dollars):
    values = {"CODEPLOT_DAILY_COST_CAP": typed}
    if dollars is None:
        with pytest.raises(BadSetting, match="amount of dollars"):
            Settings.from_values(values)
    else:
        assert Settings.from_values(values).daily_cost_cap == dollars


@pytest.mark.parametrize(
    ("name", "thinks"),
    [
        ("eu.anthropic.claude-sonnet-5-6", True),
        ("global.anthropic.claude-opus-5", True),
        ("claude-sonnet-4-6", True),
        ("claude-haiku-4-5@20251001", False),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", False),
        ("our-deployment", False),
    ],
)
def test_thinking_follows_the_version_in_a_clouds_id(name, thinks):
    assert infer_facts_from_name(name, None, searches=False).thinks is thinks


@pytest.mark.parametrize(
    ("waits", "interview", "run"),
    [([], "1h", "5m"), ([1_200], "1h", "1h"), ([9_000], "1h", "5m"), ([9_000, 9_000], "5m", "5m")],
)
def test_the_cache_lives_an_hour_where_that_pays(waits, interview, run):
    assert [choose_lifetime(waits, waits_for_people=people) for people in (True, False)] == [interview, run]


def test_a_small_image_is_kept_and_a_phones_photo_is_scaled_upright():
    small, sideways = picture(kind="WEBP"), Image.Exif()
    sideways[0x0112] = 6
    assert shrink_image(small) == ("image/webp", small)
    media_type, scaled = shrink_image(picture(3_000, 300, "JPEG", exif=sideways))
    assert (media_type, Image.open(io.BytesIO(scaled)).size) == ("image/jpeg", (200, 2_000)) and len(scaled) < MAX_BYTES
    vast = io.BytesIO()
    Image.new("1", (8_000, 8_000)).save(vast, "PNG")
    with pytest.raises(Problem, match="50 million pixels"):
        shrink_image(vast.getvalue())


@pytest.mark.parametrize(
    ("region", "name", "asked_for"),
    [
        ("eu-west-1", "claude-haiku-4-5", "eu.anthropic.claude-haiku-4-5-20251001-v1:0"),
        ("us-east-2", "claude-opus-4-6", "us.anthropic.claude-opus-4-6-v1"),
        ("ap-northeast-1", "claude-sonnet-4-5-20250929", "jp.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("ap-south-1", "claude-haiku-5-5", "apac.anthropic.claude-haiku-5-5"),  # The fake has no profile for India.
        ("sa-east-1", "claude-sonnet-5-6", "global.anthropic.claude-sonnet-5-6"),
        ("eu-west-1", "global.anthropic.claude-sonnet-5-6", "global.anthropic.claude-sonnet-5-6"),
    ],
)
async def test_a_plain_name_on_bedrock_gets_its_real_id_in_the_regions_geography(
    region, name, asked_for, model, monkeypatch, tmp_path
):
    monkeypatch.setattr(clouds, "AWS_REGION", region)
    values = {key: value or "" for key, value in clouds.settings_for("bedrock", model.url).items()}
    client = ModelClient(Settings.from_values(values))
    model.always("Hello.")
    await client.generate_reply(name, "You are Doctor.", [], [{"role": "user", "content": "Hello"}], 10, cache=False)
    assert (await client.load_facts(name)).prices
    await client.close()
    assert [request.model for request in model.requests] == [asked_for]
    assert len(model.violations) == (region == "ap-south-1")
    model.violations.clear()


def test_the_region_of_a_profile_decides_the_geography_too(monkeypatch, tmp_path):
    (tmp_path / "config").write_text("[profile team]\nregion = eu-north-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.delenv("AWS_DEFAULT_REGION", raising=False)
    ids = BEDROCK.list_model_ids(Settings.from_values({"AWS_PROFILE": "team"}), "claude-sonnet-5-6")
    assert ids[0] == "eu.anthropic.claude-sonnet-5-6"


async def test_a_failed_look_up_of_prices_is_tried_again(model, monkeypatch):
    client = ModelClient(Settings.from_values({"ANTHROPIC_API_KEY": model.api_key, "ANTHROPIC_BASE_URL": model.url}))
    with monkeypatch.context() as patched:
        patched.setattr("bot.agent.model_client.look_up_listing", Mock(side_effect=OSError("Too many open files")))
        assert (await client.load_facts("claude-sonnet-5-6")).prices is None
    assert (await client.load_facts("claude-sonnet-5-6")).prices
    await client.close()
