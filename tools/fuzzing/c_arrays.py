"""Writes a model as C source, in one of the ways that people do, and damages that."""

from random import Random

_BYTES = ("0x{:02x}", "0X{:X}u", "{}", "0{:o}", "(char){}", "0b{:b}")
_SEPARATORS = (",", ", ", ",\r\n", ", /* }; */ ", ', // "\n', ",\\\n")
_DEFINITIONS = (
    "unsigned char model[] = {%s};\nunsigned int model_len = 1;\n",
    '#include "m.h"\nconst char name[] = "/*";\nalignas(16) const uint8_t m[] = {%s,};',
    "float other[2] = {1.f, 2};\nconst char m[N] __attribute__((aligned(4))) PROGMEM = {%s};",
    "std::array<unsigned char, N> m = {{%s}};",
)
_TOKENS = (*"{}[]()\"'\\;,=#-.\n\0", "/*", "*/", "//", "0x", "\\x", "1e999", "nan", "a[]={", "9")


def as_c_source(content: bytes, random: Random) -> bytes:
    if random.random() < 0.2:
        escape = random.choice(("\\x{:02x}", "\\{:o}"))
        return f'const char m[] = "{"".join(map(escape.format, content))}";'.encode()
    numbers = map(random.choice(_BYTES).format, content)
    return (random.choice(_DEFINITIONS) % random.choice(_SEPARATORS).join(numbers)).encode()


def as_damaged_c_source(content: bytes, random: Random) -> bytes:
    source = bytearray(as_c_source(content, random))
    for _ in range(random.choice((1, 1, 2, 4))):
        place = random.choice((random.randrange(len(source) + 1), random.randrange(120), -3))
        token = random.choice(_TOKENS) * random.choice((0, 1, 1, 1, 2, 5000))
        source[place : place + random.choice((0, 1, 5))] = token.encode()
    return bytes(source)
