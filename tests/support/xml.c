#include "support/xml.h"

#include <epicsUnitTest.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Ends the tag's name in place. */
static xml_element open_element(char *tag, const char *text, const xml_element *parent)
{
    char *attributes = tag + strcspn(tag, " /");
    if (*attributes)
        *attributes++ = '\0';
    return (xml_element){.name = tag, .attributes = attributes, .text = text, .parent = parent};
}

static bool parse(char *text, xml_element *elements)
{
    xml_element *next = elements, *open = NULL;
    for (char *tag = strchr(text, '<'); tag; tag = strchr(text, '<')) {
        *tag++ = '\0';
        text = strchr(tag, '>');
        if (!text || (next > elements && !open))
            return false;
        const bool empty = text[-1] == '/', closing = *tag == '/';
        *text++ = '\0';
        if (*tag == '?' || *tag == '!')
            continue;
        if (closing && !(open && xml_is(open, tag + 1)))
            return false;
        if (!closing) {
            *next = open_element(tag, empty ? "" : text, open);
            open = next++;
        }
        if (closing || empty) {
            open->end = next;
            open = open->parent ? elements + (open->parent - elements) : NULL;
        }
    }
    return next > elements && !open;
}

xml_document xml_read(const char *path)
{
    enum { SHORTEST_ELEMENT = sizeof "<a>" - 1 };
    xml_document document = {0};
    size_t size = 0;
    FILE *file = fopen(path, "r");
    if (file && getdelim(&document.text, &size, '\0', file) > 0)
        document.root = calloc(size / SHORTEST_ELEMENT + 1, sizeof *document.root);
    if (file)
        fclose(file);
    if (!document.root || !parse(document.text, document.root))
        testAbort("%s cannot be read, or is not well formed", path);
    return document;
}

void xml_free(xml_document *document)
{
    free(document->text);
    free(document->root);
}

bool xml_is(const xml_element *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}

const char *xml_text(const xml_element *element, const char *name)
{
    for (const xml_element *child = element + 1; child < element->end; child = child->end)
        if (xml_is(child, name))
            return child->text;
    return "";
}

bool xml_has_attribute(const xml_element *element, const char *name, const char *value)
{
    char wanted[JF_TEXT_SIZE];
    snprintf(wanted, sizeof wanted, "%s=\"%s\"", name, value);
    return strstr(element->attributes, wanted) != NULL;
}
