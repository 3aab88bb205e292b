/* Reads untrusted bytes, in the order of the machine that wrote them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Past its end it gives zeros, and remembers. */
typedef struct {
    const uint8_t *at, *end;
    bool swapped, overrun;
} Bytes;

static inline size_t bytes_left(const Bytes *bytes)
{
    return bytes->end - bytes->at;
}

static inline Bytes bytes_over(const void *start, size_t size)
{
    const uint8_t *at = size ? start : (const void *)"";
    return (Bytes){.at = at, .end = at + size};
}

/* NULL unless there are `count` items of that size. */
static inline const uint8_t *bytes_take(Bytes *bytes, uint64_t count, size_t size)
{
    uint64_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > bytes_left(bytes)) {
        bytes->overrun = true;
        bytes->at = bytes->end;
        return NULL;
    }
    bytes->at += total;
    return bytes->at - total;
}

static inline Bytes bytes_part(Bytes *bytes, uint64_t count, size_t size)
{
    const uint8_t *start = bytes_take(bytes, count, size);
    return (Bytes){start ?: bytes->at, bytes->at, bytes->swapped, bytes->overrun};
}

static inline Bytes bytes_from(Bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset, 1);
    return bytes;
}

static inline Bytes bytes_within(Bytes bytes, uint64_t offset, uint64_t size)
{
    bytes = bytes_from(bytes, offset);
    return bytes_part(&bytes, size, 1);
}

static inline uint8_t bytes_u8(Bytes *bytes)
{
    const uint8_t *start = bytes_take(bytes, 1, 1);
    return start ? *start : 0;
}

/* Seven bits to a byte, lowest first. */
static inline uint64_t bytes_varint(Bytes *bytes)
{
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        byte = bytes_u8(bytes);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

/* Of a number whose lowest bit is its sign. */
static inline int64_t zigzag(uint64_t value)
{
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

/* NULL unless it ends within the bytes. */
static inline const char *bytes_string_at(Bytes bytes, uint64_t offset)
{
    bytes = bytes_from(bytes, offset);
    return memchr(bytes.at, 0, bytes_left(&bytes)) ? (const char *)bytes.at : NULL;
}

#define BYTES_READER(bits)                                            \
    static inline uint##bits##_t bytes_u##bits(Bytes *bytes)          \
    {                                                                 \
        uint##bits##_t value = 0;                                     \
        const uint8_t *start = bytes_take(bytes, 1, sizeof value);    \
        if (start)                                                    \
            memcpy(&value, start, sizeof value);                      \
        return bytes->swapped ? __builtin_bswap##bits(value) : value; \
    }
BYTES_READER(16)
BYTES_READER(32)
BYTES_READER(64)

/* What is left, up to a NUL. Free it. */
static inline char *bytes_text(Bytes bytes)
{
    const char *text = (const char *)bytes.at;
    return bytes_left(&bytes) ? g_strndup(text, strnlen(text, bytes_left(&bytes))) : g_strdup("");
}
