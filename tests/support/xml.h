/* Reads the plain XML that the panels are written in: elements, attributes and text. */
#ifndef JF_TESTS_XML_H
#define JF_TESTS_XML_H

#include "base/base.h"

/* The elements of a document lie in one array, each followed by its descendants. */
typedef struct xml_element {
    const char *name, *attributes;
    const char *text; /* before its first child, with entities as they are written */
    const struct xml_element *parent, *end; /* `end` is past its last descendant */
} xml_element;

typedef struct xml_document {
    char *text;
    xml_element *root;
} xml_document;

/* Aborts the test if the file cannot be read, or its tags do not pair up. */
xml_document xml_read(const char *path);
void xml_free(xml_document *document);

bool xml_is(const xml_element *element, const char *name);
/* The text of the first child of that name, or "". */
const char *xml_text(const xml_element *element, const char *name);
bool xml_has_attribute(const xml_element *element, const char *name, const char *value);

#endif
