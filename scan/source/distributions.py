"""Guess from names alone which distribution gives a module, for when it is not installed."""

from vibebot.scan.source.requirements import normalised

# Well-known modules whose distribution has quite another name.
_OTHER_NAMES = {
    "attr": "attrs",
    "bs4": "beautifulsoup4",
    "bson": "pymongo",
    "cairo": "pycairo",
    "corsheaders": "django-cors-headers",
    "crypto": "pycryptodome",
    "cryptodome": "pycryptodomex",
    "cv2": "opencv",
    "dns": "dnspython",
    "fitz": "pymupdf",
    "gi": "pygobject",
    "git": "gitpython",
    "googleapiclient": "google-api-python-client",
    "grpc": "grpcio",
    "mpl-toolkits": "matplotlib",
    "mysqldb": "mysqlclient",
    "pil": "pillow",
    "pkg-resources": "setuptools",
    "rest-framework": "djangorestframework",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "win32api": "pywin32",
    "win32com": "pywin32",
    "wx": "wxpython",
}
# Popular distributions that need no other, and have only the modules that their names suggest.
_STANDALONE = """
    attrs certifi click colorama decorator filelock idna markupsafe more-itertools numpy orjson
    packaging pillow platformdirs psutil pygments pyparsing python-dotenv pytz pyyaml regex six
    sortedcontainers tabulate toml tomli tomlkit typing-extensions tzdata urllib3 wrapt
"""
STANDALONE = frozenset(_STANDALONE.split())
# Modules that the program or platform that runs the code may supply, as AWS Lambda does boto3.
_HOSTED = """
    airflow ansible awsglue bmesh boto3 botocore bpy gdb homeassistant js lldb machine mathutils
    maya micropython odoo pip pkg_resources pyodide pyspark setuptools sublime sublime_plugin uwsgi
"""
HOSTED = frozenset(_HOSTED.split())


def may_give(distribution: str, top: str) -> bool:
    """Whether a distribution's name suggests a module, as PyYAML does `yaml`. It is generous."""
    module = normalised(top).strip("-")
    words = distribution.split("-")
    plain = {word.removeprefix("py").rstrip("0123456789") for word in words}
    joined = {"".join(words[start:]) for start in range(len(words))}
    bare = {form.removeprefix("py").removesuffix("py") for form in joined}
    other = _OTHER_NAMES.get(module)
    return (
        module.replace("-", "") in {*words, *plain, *joined, *bare}
        or distribution.startswith((f"{module}-", other or f"{module}-"))
        or module.startswith(f"{distribution}-")
    )
