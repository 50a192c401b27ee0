"""A dependency file of each format, with the packages that it names for the product and for development."""

from typing import NamedTuple


class Sample(NamedTuple):
    text: str
    runtime: str
    development: str = ""


SAMPLES = {
    "requirements.txt": Sample(
        "# pinned\n-r base.txt\n--index-url https://packages.test/simple\n"
        "Django_Redis[hiredis]>=5 ; os_name == 'posix'\n"
        "celery==5.4 \\\n    --hash=sha256:00\n    # via -r requirements.in\nkombu==5.3\n    # via\n    #   celery\n"
        "-e git+https://git.test/fork.git#egg=fork\n-e .\nwheelhouse @ https://files.test/w.zip  # ours\n",
        "django-redis celery fork wheelhouse",
    ),
    "requirements/dev.in": Sample("pytest\n", "", "pytest"),
    "pyproject.toml": Sample(
        '[project]\nname = "shop"\ndependencies = ["redis>=5"]\n'
        '[project.optional-dependencies]\npdf = ["typst"]\ntest = ["pytest", "shop[pdf]"]\n'
        '[dependency-groups]\nlint = ["ruff", {include-group = "x"}]\n'
        '[tool.poetry.dependencies]\npython = "^3.11"\nFlask = {version = "3"}\n'
        '[tool.poetry.group.dev.dependencies]\nmypy = "*"\n',
        "redis typst flask",
        "pytest ruff mypy",
    ),
    "Pipfile": Sample('[packages]\nredis = "*"\n[dev-packages]\nblack = "*"\n', "redis", "black"),
    "setup.cfg": Sample(
        "[options]\ninstall_requires =\n    redis>=5\n[options.extras_require]\ntest = pytest\n", "redis", "pytest"
    ),
    "setup.py": Sample(
        'NEEDS = ["redis>=5"]\nraise SystemExit\nsetup(install_requires=NEEDS, extras_require={"test": ["pytest"]})\n',
        "redis",
        "pytest",
    ),
    "package.json": Sample(
        '{"name": "web", "dependencies": {"@apollo/client": "3", "ui": "workspace:*"},\n'
        '"devDependencies": {"vite": "5"}, "scripts": {"lint": "x"}}\n',
        "@apollo/client",
        "vite",
    ),
    "go.mod": Sample(
        "module shop.test/api\nrequire github.com/lib/pq v1.0.0\nrequire (\n\tgithub.com/jackc/pgx/v5 v5.0.0\n"
        "\tgolang.org/x/sys v0.1.0 // indirect\n)\nreplace (\n\tgithub.com/a/b => ../b\n)\n",
        "github.com/lib/pq github.com/jackc/pgx",
    ),
    "Cargo.toml": Sample(
        '[dependencies]\ntokio = "1"\nours = {path = "../ours"}\npg = {package = "postgres", version = "1"}\n'
        '[target.\'cfg(unix)\'.dependencies]\nnix = "1"\n[workspace.dependencies]\nserde = "1"\n'
        '[dev-dependencies.insta]\nversion = "1"\n',
        "tokio postgres nix serde",
        "insta",
    ),
    "pom.xml": Sample(
        '<?xml version="1.0" encoding="ISO-8859-1"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0"><dependencies>\n'
        "<dependency><groupId>redis.clients</groupId><artifactId>jedis</artifactId>\n"
        "<exclusions><exclusion><groupId>a</groupId><artifactId>b</artifactId></exclusion></exclusions></dependency>\n"
        "<!-- <dependency><groupId>c</groupId><artifactId>d</artifactId></dependency> -->\n"
        "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><scope>test</scope></dependency>\n"
        "</dependencies></project>\n",
        "redis.clients:jedis",
        "junit:junit",
    ),
    "build.gradle.kts": Sample(
        'dependencies {\n  implementation("redis.clients:jedis:5")\n  // api("a:b:1")\n  /* api("c:d:1")\n */\n'
        "  runtimeOnly group: 'org.postgresql', name: 'postgresql'\n  testImplementation 'junit:junit:4'\n"
        '  implementation(project(":core"))\n}\n',
        "redis.clients:jedis org.postgresql:postgresql",
        "junit:junit",
    ),
    "gradle/libs.versions.toml": Sample(
        '[libraries]\na = "io.ktor:ktor:2"\nb = {module = "com.zaxxer:HikariCP"}\nc = {group = "g", name = "okio"}\n',
        "io.ktor:ktor com.zaxxer:HikariCP g:okio",
    ),
    "Gemfile": Sample(
        "gem 'rails'\n# gem 'old'\ngroup :development, :test do\n  if ENV['X']\n    gem 'pry'\n  end\n"
        '  gem("rspec")\nend\ngem "pg", "~> 1"\ngem "bullet", group: :development\ngem "ours", path: "ours"\n',
        "rails pg",
        "pry rspec bullet",
    ),
    "shop.gemspec": Sample('s.add_dependency "rack"\ns.add_development_dependency("rake")\n', "rack", "rake"),
    "composer.json": Sample(
        '{"require": {"php": "8", "ext-json": "*", "predis/predis": "2"},\n"require-dev": {"phpunit/phpunit": "9"}}\n',
        "predis/predis",
        "phpunit/phpunit",
    ),
    "src/Shop.csproj": Sample(
        '<Project><ItemGroup>\n<PackageReference Include="Dapper" Version="2" />\n<ProjectReference Include="A" />\n'
        '<PackageReference Include="StyleCop"><PrivateAssets>all</PrivateAssets></PackageReference>\n'
        "</ItemGroup></Project>\n",
        "Dapper",
        "StyleCop",
    ),
    "packages.config": Sample('<packages>\n<package id="NLog" version="4" />\n</packages>\n', "NLog"),
    "docker-compose.yml": Sample(
        'services:\n  db:\n    image: "docker.io/library/postgres:16"\n  web:\n    image: shop/web\n', "Postgres"
    ),
}
