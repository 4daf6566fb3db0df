"""What ty cannot tell about the standard library's history. Versions are minors of Python 3."""

import re
import sys


def _by_name(versions: dict[int, str]) -> dict[str, int]:
    return {name: minor for minor, names in versions.items() for name in names.split()}


# ty's stubs begin at 3.10, so they show these on every version. `f(x=)` is a keyword of `f`.
ADDED = _by_name(
    {
        9: """
            argparse.BooleanOptionalAction ast.unparse asyncio.to_thread functools.cache
            importlib.resources.as_file importlib.resources.files math.lcm math.nextafter math.ulp
            os.waitstatus_to_exitcode random.randbytes types.GenericAlias typing.Annotated
            logging.basicConfig(encoding=) argparse.ArgumentParser(exit_on_error=)
        """,
        10: """
            aiter anext EncodingWarning zip(strict=) base64.b32hexdecode base64.b32hexencode
            bisect.bisect(key=) bisect.bisect_left(key=) bisect.bisect_right(key=)
            bisect.insort(key=) contextlib.aclosing dataclasses.KW_ONLY
            dataclasses.dataclass(kw_only=) dataclasses.dataclass(match_args=)
            dataclasses.dataclass(slots=) dataclasses.field(kw_only=) glob.glob(root_dir=)
            importlib.metadata.entry_points(group=) importlib.metadata.packages_distributions
            inspect.get_annotations inspect.signature(eval_str=) itertools.pairwise
            platform.freedesktop_os_release statistics.correlation statistics.covariance
            statistics.linear_regression sys.orig_argv sys.stdlib_module_names
            tempfile.TemporaryDirectory(ignore_cleanup_errors=) types.EllipsisType types.NoneType
            types.NotImplementedType types.UnionType typing.Concatenate typing.ParamSpec
            typing.TypeAlias typing.TypeGuard typing.is_typeddict
        """,
    }
)
# Methods of `str`, `Path` and `int`, with names that little else uses.
ADDED_METHODS = _by_name({9: "removeprefix removesuffix is_relative_to with_stem", 10: "bit_count"})

ADDED_MODULES = _by_name({9: "graphlib zoneinfo", 11: "tomllib", 14: "annotationlib compression"})
REMOVED_MODULES = _by_name(
    {
        9: "dummy_threading",
        10: "formatter parser symbol",
        11: "binhex",
        12: "asynchat asyncore distutils imp smtpd",
        13: """
            aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib
            ossaudiodev pipes sndhdr spwd sunau telnetlib uu xdrlib
        """,
    }
)
# Words of the better-known removed names. Text with none of them is not worth a run of ty.
MAY_BE_REMOVED = re.compile(
    rf"(?:import|from|,) +(?:{'|'.join(REMOVED_MODULES)})\b"
    r"|\bcoroutine\b|argspec|\bl[dn]*gettext|wrap_socket|match_hostname|RAND_pseudo|SafeConfig"
    r"|readfp|Equals\(|Regexp|assert_\(|ContainsSubset|fail(?:If|Unless)|makeSuite|ImpImporter"
    r"|(?:find|get)_loader|find_module|resetlocale|locale\.format\(|[Cc]hild_?[Ww]atcher|URLopener"
    r"|\bast\.(?:Num|Str|Bytes|NameConstant|Ellipsis)|link_to|sqlite3\.version|\btix\b"
)


_PYTHON_2_BUILTINS = """
    StandardError basestring buffer cmp execfile file intern long raw_input reduce reload unichr
    unicode xrange
"""
PYTHON_2_BUILTINS = frozenset(_PYTHON_2_BUILTINS.split())
_VALUE_TYPES = """
    str bytes bytearray int float bool list tuple dict set frozenset range deque defaultdict
    OrderedDict Counter date datetime time timedelta Decimal Fraction UUID Path PurePath Match
    Pattern dict_keys dict_values dict_items CompletedProcess TextIOWrapper
"""
# Types that stand for themselves: code is seldom handed a subclass that has more to offer.
VALUE_TYPES = frozenset(_VALUE_TYPES.split())


def is_standard(top: str) -> bool:
    """Whether some Python 3 has this top-level module, whichever one runs vibebot."""
    return top in sys.stdlib_module_names or top in ADDED_MODULES or top in REMOVED_MODULES
