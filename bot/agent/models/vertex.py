"""Google Vertex AI."""

from typing import Any

from bot.agent.models.provider import Provider, SdkClient, reveal_secret
from bot.settings.schema import Settings


def _build_client(settings: Settings, options: dict[str, Any]) -> SdkClient:
    from anthropic import AsyncAnthropicVertex

    credentials = None
    if settings.google_application_credentials and not settings.cloudsdk_auth_access_token:
        import google.auth

        credentials, _ = google.auth.load_credentials_from_file(  # type: ignore[no-untyped-call]
            settings.google_application_credentials, scopes=["https://www.googleapis.com/auth/cloud-platform"]
        )
    return AsyncAnthropicVertex(
        project_id=settings.anthropic_vertex_project_id or "",
        region=settings.cloud_ml_region,
        credentials=credentials,
        access_token=reveal_secret(settings.cloudsdk_auth_access_token),
        base_url=settings.anthropic_vertex_base_url,
        **options,
    )


VERTEX = Provider(
    name="vertex",
    label="Google Vertex AI",
    connect=_build_client,
    price_list="google",
    credentials="GOOGLE_APPLICATION_CREDENTIALS or `gcloud auth application-default login`, and the project's access",
    address="CLOUD_ML_REGION",
    needs=(("anthropic_vertex_project_id",),),
    asks=("anthropic_vertex_project_id", "cloud_ml_region", "google_application_credentials"),
    package="google.auth",
)
