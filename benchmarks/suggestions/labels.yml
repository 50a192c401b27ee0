# The first-parent commits that carried out each recorded decision. Model-labelled, before any suggestion was seen.
# Left out: decisions that were later undone, that chose to do nothing, or that no commit of the repository carried out.
tuning:
  UKGovernmentBEIS/beis-report-official-development-assistance:
    commit: 7c94423e72a7443bf3a1da8305d462b222b20ac9
    records:
      doc/architecture/decisions/0002-use-bullet-to-catch-nplus1-queries.md:
      - 3199f25ffa3e2999533ea1b24c10f0343b828e18
      doc/architecture/decisions/0003-use-dotenv-for-managing-environment-variables.md:
      - 3199f25ffa3e2999533ea1b24c10f0343b828e18
      doc/architecture/decisions/0003-use-standard-rb.md:
      - 3199f25ffa3e2999533ea1b24c10f0343b828e18
      doc/architecture/decisions/0004-add-rollbar-for-application-monitoring.md:
      - 3199f25ffa3e2999533ea1b24c10f0343b828e18
      doc/architecture/decisions/0007-use-a-changelog-for-tracking-changes-in-a-release.md:
      - 5a55dfbbde4c6546c6734b18f2ae3e2fd3c026e6
      doc/architecture/decisions/0009-use-pundit-to-manage-permissions.md:
      - 4f699ae477b6771eee8128305deee857d0569d1b
      doc/architecture/decisions/0009-use-sidekiq-and-redis-to-send-emails.md:
      - 6f85aa9a805d99ad1157cded1b3ffa3ea47e8a33
      doc/architecture/decisions/0011-use-govuk-design-system-form-builder.md:
      - b2db270e48b95c17ddddcb5cd8a8ac9e7df79ee9
      doc/architecture/decisions/0012-use-wicked-for-multi-step-forms.md:
      - a52dd42eca4bc25c60dcb4c364252459beb0c101
      doc/architecture/decisions/0016-use-brakeman-as-a-static-code-analyser.md:
      - 788b255aa4a987b632f49a6f9379e6f11f38b8d5
      doc/architecture/decisions/0018-use-a-server-side-session-store.md:
      - d5472efd5d5adbbf1b3906b337e89339d9c1e45b
      doc/architecture/decisions/0021-use-lograge-gem.md:
      - a0cd0f55a7103a4c03d5de9df07c01e1eb12d237
      doc/architecture/decisions/0024-use-scripts-to-rule-them-all.md:
      - 74734bb2b05f4693584134b97acbace7c498deb9
      doc/architecture/decisions/0027-use-github-actions-for-continuous-integration.md:
      - db47fb6a61b6d36699c1aa29c1f41493c5fb20eb
      doc/architecture/decisions/0031-replace-publicactivity-with-our-own-hand-rolled-way-of-recording-changes.md:
      - 9733ad8827470f9e36c0e5d69bd885979fe84742
      doc/architecture/decisions/0034-use-devise-and-rotp-to-manage-authentication-with-sms-otp.md:
      - 7e5d58cbe833df1e00199bfa850f765aadfe357f
      doc/architecture/decisions/0035-use-js-and-css-bundling-with-rollup-for-our-assets.md:
      - bac4d0f1dbbd95c5ce19883af4ebfc33fda47243
      doc/architecture/decisions/0036-use-audited-for-budget-revisions.md:
      - 2243fa04d36a8fd16e0ab9e6ce38e2bfbf5d5c2a
      doc/architecture/decisions/0037-use-csv-safe-to-process-csv-files.md:
      - 7c0380173f50b8ea1b4602fb4ae78ca09881c6b9
      doc/architecture/decisions/0038-users-may-belong-to-multiple-organisations.md:
      - 55e1e7fd26cc71b840f070de07db040722e2c899
      doc/architecture/decisions/0039-anonymise-users-instead-of-deleting-them.md:
      - 2f11259fd30b92921801cadb8260d0367d0a93fc
      doc/architecture/decisions/0040-use-sidekiq-scheduler-for-scheduled-jobs.md:
      - f467b13fdc0031746f37fd050ec7854940b960e2
  raft-tech/TANF-app:
    commit: a10638da30faefe2fde8d49982052ccc127544c2
    records:
      docs/Technical-Documentation/Architecture-Decision-Record/002-Application-architecture.md:
      - fb013f458cd07587a3018299c0c1a52322961596
      docs/Technical-Documentation/Architecture-Decision-Record/003-Application-hosting.md:
      - ac64ed395e7e086c74a80fe0e82cfffe91729c31
      docs/Technical-Documentation/Architecture-Decision-Record/005-application-authentication.md:
      - 11fd8101f1084fcde9ad87c0e7adf7f6e469cf47
      docs/Technical-Documentation/Architecture-Decision-Record/006-continuous-integration.md:
      - ac64ed395e7e086c74a80fe0e82cfffe91729c31
      docs/Technical-Documentation/Architecture-Decision-Record/007-object-storage.md:
      - fb013f458cd07587a3018299c0c1a52322961596
      docs/Technical-Documentation/Architecture-Decision-Record/010-assign-superuser.md:
      - 4d29de4a0301c331d3fa40b43e527801a7977d51
      docs/Technical-Documentation/Architecture-Decision-Record/011-buildpacks.md:
      - a2d8cc96bcff10f015dde560e6e2f0a476ee28d5
      docs/Technical-Documentation/Architecture-Decision-Record/012-antivirus-strategy.md:
      - dae6e4531d1236d79d7f01c0badb2c5dce6cb825
      docs/Technical-Documentation/Architecture-Decision-Record/014-dependabot-dependency-management.md:
      - 6e3862dac3a750957021ceb28242686340c1e0d9
      docs/Technical-Documentation/Architecture-Decision-Record/015-terraform-service-provisioning.md:
      - 34944d1107197462453e25f590d1bfb2f8f4356f
      docs/Technical-Documentation/Architecture-Decision-Record/017-elastisearch.md:
      - 014056a0cd022bcf3af44adc114e385c121211bb
      docs/Technical-Documentation/Architecture-Decision-Record/019-integration-tests.md:
      - 60e5b05d2b7db900011259c8ccfb4867ceeb9516
      docs/Technical-Documentation/Architecture-Decision-Record/021-sendgrid.md:
      - c518e1ed501405ca7e4493643e8ba89e58e4a53e
  CMS-Enterprise/easi-app:
    commit: 5cfae3b9a88a78d88475c32ad4aee7fcbcd67800
    records:
      docs/adr/0003-use-golang-for-server.md:
      - dfa91935d78406e6a7d19fc34abfadf3a352ab02
      docs/adr/0004-using-typescript.md:
      - f910fcc64e530dd9aa660cc36556c0c04d16e44f
      docs/adr/0007-go-for-scripting.md:
      - dfa91935d78406e6a7d19fc34abfadf3a352ab02
      docs/adr/0010-build-and-deploy-go-backend.md:
      - 31d732821a80feaf35b523de0a47284bf066caa9
      docs/adr/0012-backend-testing-suite.md:
      - c961a7875b0d65b606c3be63155ea4d2dcadfb3f
      docs/adr/0013-backend-testing-structure.md:
      - dfa91935d78406e6a7d19fc34abfadf3a352ab02
      docs/adr/0014-use-mux-for-routing.md:
      - a64877d923898f02414075b5bc642af008e87dd5
      docs/adr/0016-migration-tool.md:
      - b8f6e2248a1da65377472713525e585d003ccd97
      docs/adr/0017-go-orm.md:
      - 41f537681e29c49230b834f43bda6dee4da50853
      docs/adr/0028-use-react-testing-library.md:
      - a91b29f9f0d994c221d7264bf9e65769050f6e19
      docs/adr/0029-server-side-caching.md:
      - 3f6f448cc9739095b6a81909a0cae54397ff6923
      docs/adr/0032-use-svg-icons.md:
      - 7c165b4f06f91deb1a8c627495343d878a67fa61
      docs/adr/0036-rich-text-editor.md:
      - ba8fcd7b8d2436fd6953dcac69286abaa01e192c
      docs/adr/0038-replace-craco-with-vite.md:
      - a545d93f9a0ba993553d9605fa023389e7797ca0
      docs/adr/0039-implement-user-tables.md:
      - 9b60e72bd79ffff6788f92d6663eec5b93e165f8
      docs/adr/0041-react-hook-form.md:
      - 736355b3a3551e1bc0f89952fb31ee9b11094b84
  cisagov/manage.get.gov:
    commit: 839b758608cc7a3f14fb30611c3f994b954dba24
    records:
      docs/architecture/decisions/0002-docker-for-development.md:
      - 2fa2f33c3be0e4d0c92ba5e63cd3338ca1b28b72
      docs/architecture/decisions/0003-django.md:
      - 2fa2f33c3be0e4d0c92ba5e63cd3338ca1b28b72
      docs/architecture/decisions/0005-postgresql.md:
      - 2fa2f33c3be0e4d0c92ba5e63cd3338ca1b28b72
      docs/architecture/decisions/0006-cloud-gov.md:
      - 5e4c44a44483bbe8b47837ffc670b793902c7391
      docs/architecture/decisions/0007-python-buildpack.md:
      - 5e4c44a44483bbe8b47837ffc670b793902c7391
      docs/architecture/decisions/0009-github-actions.md:
      - 5e4c44a44483bbe8b47837ffc670b793902c7391
      docs/architecture/decisions/0011-Login-gov.md:
      - c41e18a1bb58798ef14f893e722a663ffbc828cb
      - baa375a65858119e5785b7932d1f46db8039a58a
      docs/architecture/decisions/0016-django-form-wizard.md:
      - c76432fe9b10f290ddfe17deda210251a5111cee
      docs/architecture/decisions/0017-ses-email.md:
      - dd44d405fa14f9873ae09895cab18634e1c5cc04
      docs/architecture/decisions/0018-registry-integration.md:
      - 8bb833c45c469b0ed238aafe3ca0001e3b268fe8
      docs/architecture/decisions/0019-role-based-access-control.md:
      - 1e69eb3c109aeb3f42526b2313d3e33b8a72dd48
      docs/architecture/decisions/0020-user-models-revisited-plus-whois.md:
      - 6e5b7452a9ba0986c5e742bbaae0d5c3c4cf6b8f
      docs/architecture/decisions/0021-django-admin.md:
      - f4ee330259f0b70d0b72e5cfd60bf99aa99ce165
      docs/architecture/decisions/0026-django-waffle-library.md:
      - d71814faa9530b85e5f437caaa25eed96ec398a4
      docs/architecture/decisions/0027-ajax-for-dynamic-content.md:
      - 8268ec81126f71867416319ddc6ae722cb3e4b4c
      docs/architecture/decisions/0028-portfolio-session-management.md:
      - 49b2711240ed8458667f5199e80e91b639d3d3ae
      docs/architecture/decisions/0029-services-in-registrar-for-dns-hosting.md:
      - 838b08303ef87ad94e21699020ac11d5eaf418b7
      docs/architecture/decisions/0030-django-state-control.md:
      - 6034ba137f94f3b3d650229b47977d403ef80a85
      docs/architecture/decisions/0031-adopt-htmx-and-alpine-for-dynamic-content.md:
      - cb475af3efca4a5ca8e573b1698d5350f15b8fd4
      docs/architecture/decisions/0032-reintroduce-epp-connection-pool.md:
      - 2a2954784a2787760c2bec103d29a4e1aadd5c7a
  alphagov/content-publisher:
    commit: a268264bd0ccfb4956f401c328bacced0b5a1d93
    records:
      docs/adr/0002-use-local-datastore.md:
      - 15455f9aaaebed4b7e92c0d509e55bc5b5e5102e
      docs/adr/0004-editing-microcopy.md:
      - c6e220d88fad2f7f7b8e96df69f738886bca977f
      docs/adr/0005-avoiding-initialisation-flickers.md:
      - c5516f6ff143e92d7a08b7c2e993570038c3889a
      - 3d72642b8e40220aa720a3891a71e8dd3e5c4779
      docs/adr/0008-restricted-deletion.md:
      - 80cf472ba4a6c2f928c125969223099f16ecc8dc
      docs/adr/0009-modelling-history.md:
      - ced9edb393e9f78d4816d1384fcabd2d8bd586d6
      - f8723270f99dd30ad043aeffadc390334af2f8bf
      docs/adr/0010-sending-email-notifications.md:
      - a644a99232b824fabbdd878f89e3ce6c84f61846
      docs/adr/0011-moving-business-logic-out-of-controllers.md:
      - f2b26eca4b6287957b1504946dcb5aa605590c94
      docs/adr/0012-file-attachment-rendering.md:
      - c0327f5939adfcd887bb8e4f3658f677cde9162e
      docs/adr/0014-political-and-government-tagging.md:
      - 108aed9eee29a38284eeefadee780b7b1b517ac9
      docs/adr/0015-bulk-data-loading.md:
      - 151f9b447880b8c63a20444624e17c82f74f78dd
      docs/adr/0016-publishing-times-and-change-history.md:
      - 038ac05af38e1eb2d707672abbebd09e594481a6
  HHS/Head-Start-TTADP:
    commit: bd0a699f6a77864c67df59b822777821da8b6c64
    records:
      docs/adr/0002-deployment-of-frontend.md:
      - f36fca557318d30fe1b9d8001b5388e9bae3909c
      docs/adr/0003-configuration-by-environment-variable.md:
      - 1c5e7243344c80229cd74328662971f6352ace85
      docs/adr/0004-application-logging.md:
      - 1c5e7243344c80229cd74328662971f6352ace85
      docs/adr/0005-hses-oauth2-integration-backend.md:
      - 1c5e7243344c80229cd74328662971f6352ace85
      docs/adr/0006-database.md:
      - 1c5e7243344c80229cd74328662971f6352ace85
      docs/adr/0008-api-documentation.md:
      - fea3f82e92d2aa929ffe4a392da5dba33f24a4a4
      docs/adr/0009-security-scans.md:
      - 0ead72efe3b136b1a287eb2341d3e56b211079e1
      docs/adr/0010-bdd-testing.md:
      - 97205f38e03801fee067a18c553029adf3b9be51
      docs/adr/0011-monitoring.md:
      - 742896c695199ee6d4ec3c3afaef00b9ab85c3de
      docs/adr/0012-malware-scanning.md:
      - d38fba4fb8cd9e063d9aea2063e9a14f938563b3
      docs/adr/0013-add-job-queue-and-worker.md:
      - 598ba0f1b8c86dcfd6fb926c9354412ec169e0ad
      docs/adr/0015-external-facing-api-design-and-implementation.md:
      - cbf03828a649848ba8c2b6aaf819d7232f6ba030
      docs/adr/0020-react-app-eol-replace.md:
      - 419e921239398e6b3b1b20ac698521698b730033
      docs/adr/0021-collab-mvp-schema-design.md:
      - e331f05a646a89ef14cfc1d10e140f466d61778f
      docs/adr/0024-schema-validation-with-joi.md:
      - 5d3f586e2619058e49af434949897c746db01063
      docs/adr/0024-switch-eslint-to-biome-linting.md:
      - 30e0d3cc9bae62c8a422998fbe1836f4266521e3
      docs/adr/0025-review-metrics-framework.md:
      - cf2ba00175c0068a1eddc6af5365e658fcef90d8
      docs/adr/0026-semgrep-sast-baseline.md:
      - cfa5a6c9f9675a486397a743a50ecfb125b76041
      docs/adr/0027-security-findings-register.md:
      - 57e9fad129e89ec3bbe2bea062b20fb6dd415dfb
      docs/adr/0028-shared-types-package.md:
      - 8d6ede443fd8728622d5b4f618ef09623c66f894
      docs/adr/0029-release-inventory-baseline-reconciliation.md:
      - cab9cc3307c0a37192147c765ee53ba75d9699b7
  GSA-TTS/FAC:
    commit: fe766b09799c4c9f5ba231973aaf642c6cf21155
    records:
      docs/architecture/decisions/0003-initial-architecture.md:
      - b4786aa66d894ef06725ea4cbfa6158fb59b9551
      docs/architecture/decisions/0004-use-drf-for-the-api.md:
      - 178afea5e0adf83784087562f958f993ca8e7f44
      docs/architecture/decisions/0007-use-github-actions-for-ci.md:
      - 84dd8f46356c9ba0ee039932a3abb83eb751b482
      docs/architecture/decisions/0010-use-sam-api-for-uei-validation.md:
      - d847cf6d25ee4f6f1dbc2edbe408e27cc382afb4
      docs/architecture/decisions/0011-bulk-data-uploads.md:
      - 6a47ea0b11e9641473b2b623480d1b827604819a
      docs/architecture/decisions/0013-submission-statuses.md:
      - 515ac1282149f59c661cf5927c6faa35a1784026
      docs/architecture/decisions/0015-certify-audit-submission-path.md:
      - 515ac1282149f59c661cf5927c6faa35a1784026
      docs/architecture/decisions/0016-file-uploads.md:
      - 779c825d23a9adeb8a8f27837790f54bb4c2cac9
      docs/architecture/decisions/0021-switch-to-unified-django-web-app.md:
      - 019680c320572394acfba8f5f2c2748d48de38b1
      docs/architecture/decisions/0022-use-iac-for-environment-access.md:
      - c5e9ec2c8c2a65c5840eaa8e9fa49a9c1134b77f
      docs/architecture/decisions/0023-store-submission-data-as-json.md:
      - 32c1cde4f9b5ce571992ba9178d1f4bcc28c15a2
      docs/architecture/decisions/0024-store-uploaded-excel-files.md:
      - 9a5b62b581db0a16bbe4673be2212ab0a2e82426
      docs/architecture/decisions/0027-jsonnet-schema.md:
      - 364b63993696ad783bdc9e1b6343b85934390c43
      docs/architecture/decisions/0030-tribal-audit-permissions.md:
      - 11eea7f32999dd74fa31866579a66c4fbfb492ee
      docs/architecture/decisions/0031-user-access-management.md:
      - 653cf28afed77bcd95c75f05c483d60653126c66
      docs/architecture/decisions/0032-track-deletion-with-other-models.md:
      - 51e1e1b8825c49a96a935d01ed72db0fc861ccf2
      docs/architecture/decisions/0034-handling-invalid-audit-report-during-migration.md:
      - 890059099019d156cd3382e2013dd83e6bb234e0
      docs/architecture/decisions/0035-migrating-data-from-census-to-gsa.md:
      - bfd444dfcbab7a9b5db111f1a489888f8f5672a3
      docs/architecture/decisions/0036-access-deletion.md:
      - ac78e19231042714a47c4b6e7dc1a256bb4e702b
      docs/architecture/decisions/0037-validation-waivers.md:
      - 414f9932b3797de68c7271ba0b471c9b834062ce
      docs/architecture/decisions/0038-data-migration-change-record.md:
      - c19b83c692f3cb61b9bd51ae4a9a708a0047bd3e
      docs/architecture/decisions/0041-in-progress-audit-deletion-workflow.md:
      - dfd3a104c40e60872c855f24d5f143905cae360a
      docs/architecture/decisions/0043-data-representation-iteration.md:
      - c8fe007f5584fef22f688be0cbc717258262ffa4
      docs/architecture/decisions/0046-convert-dissemination-combined.md:
      - 41d105e873b038db5411c2b036d9877853ea8857
fresh:
  weather-gov/weather.gov:
    commit: b349070f124ffef88c934c422824cb9939b46b8b
    records:
      docs/architecture/decisions/0008-we-use-containers-for-development-testing-and-production.md:
      - 1691ebe55cdc8143b1263a6ed0ca22bdb8742548
      ? docs/architecture/decisions/0013-we-use-saml-to-allow-forecasters-and-website-administrators-to-login-to-the-cms-using-their-noaa-account.md
      : - 899ed76a7214f14b9abbf710d2d2cc189e7f328d
      docs/architecture/decisions/0014-we-will-store-and-use-our-own-geospatial-data.md:
      - 8a6020bdf0c801a5cb85b637f9bda01425942ee3
      docs/architecture/decisions/0015-we-will-use-newrelic-for-performance-metrics.md:
      - 8a6020bdf0c801a5cb85b637f9bda01425942ee3
      docs/architecture/decisions/0017-we-will-use-an-interoperability-layer-between-the-nws-public-api-and-the-website.md:
      - 8a6020bdf0c801a5cb85b637f9bda01425942ee3
      docs/architecture/decisions/0018-we-will-bundle-our-custom-javascript-into-page-specific-bundles.md:
      - 31fe9f1faf345ca9be221b902a1323349dd58f7d
      docs/architecture/decisions/0020-we-will-use-django-and-wagtail-as-our-web-stack.md:
      - a2477eb5999dcca5ff5db97fee3e7df696b80c90
      docs/architecture/decisions/0021-we-will-use-automated-tools-to-help-maintain-code-quality.md:
      - 035bd8379a27c681549616c09cb8fffa766f5399
      docs/architecture/decisions/0022-we-will-manage-spatial-tables-with-django-orm.md:
      - 06bcb7fadba5628516488e419b1ff4537e800a85
      docs/architecture/decisions/0023-we-will-use-just-as-a-task-runner.md:
      - c82f2fdcc9fd958de0f11bf97588cc32f341996d
      docs/architecture/decisions/0024-we-will-use-html-sanitizer.md:
      - 71f35ca227a01776d1964d9cb3e767cd0c5da5d2
      docs/architecture/decisions/0025-we-will-use-gitlab-cicd.md:
      - 8a6020bdf0c801a5cb85b637f9bda01425942ee3
      docs/architecture/decisions/0026-we-will-use-django-translations.md:
      - 36507e63b1e9f8fda09c22decfd04dd4e81f256b
      docs/architecture/decisions/0027-we-will-use-redis-for-interop-cache.md:
      - c1031460eb14b49f4bfa15760450de0b3454f22d
      docs/architecture/decisions/0028-we-will-use-pino-for-logging.md:
      - 1f6dde27d24a5e7c188b052f986e00c86de1ff6e
      docs/architecture/decisions/0029-we-will-use-geobuf-for-spatial-data.md:
      - c6bbfea137cb4d5e738a8d6cf8e02b548ec44a01
  DFE-Digital/teaching-vacancies:
    commit: 98445ab0cf893afe7c9411c761b013f23de8984d
    records:
      documentation/adr/0002_replace_google_sheets_with_big_query.md:
      - 122881743a122e79bf8100867386d509dd547e28
      documentation/adr/0007_use_devise_for_authentication.md:
      - 962f8fb5a556747db8993970d7a24a90f030612d
      documentation/adr/0009_build_job_applications_rather_than_buy_cots.md:
      - 4b69ae4125966b07048eb1b232b3371e1badfa72
      documentation/adr/0010_migrate_from_algolia_to_postgres.md:
      - b9e212f939c4cf88516bad2e8eaa21f0bbad959a
      documentation/adr/0011_use_devcontainers.md:
      - 6f131e5daade2919722699574eff773cadc5a18c
