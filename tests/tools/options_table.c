/* Prints the tables of docs/configuration.md from the table of options. */
#include <string.h>

#include "config/options.h"

int main(void) {
    const char *section = "?";
    for (const sl_option *option = sl_options; option->name; option++) {
        int length = (int)strcspn(option->name, ".");
        if (strncmp(section, option->name, (size_t)length + 1) != 0)
            printf("\n## %.*s\n\n| Key | Default | Takes | Meaning |\n|---|---|---|---|\n", length,
                   option->name);
        section = option->name;
        sl_text accepted = {0};
        sl_option_describe(option, &accepted);
        printf("| `%s`%s | %s | %s | %s |\n", option->name,
               option->roles & SL_ROLE_FIXED ? " †" : "", option->default_value,
               sl_text_string(&accepted), option->help);
        sl_text_free(&accepted);
    }
    return 0;
}
