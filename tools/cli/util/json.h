/* SPDX-License-Identifier: GPL-2.0 */
/* Prints one JSON document as it goes. @key is NULL in an array and at the top. */
#ifndef JSON_H
#define JSON_H

#include <nfsrdma/proto/portable.h>

void json_open(const char *key, char bracket);
void json_close(char bracket);
void json_text(const char *key, const char *text);
void json_number(const char *key, u64 number);
void json_real(const char *key, double number);
void json_bool(const char *key, bool truth);

#endif /* JSON_H */
