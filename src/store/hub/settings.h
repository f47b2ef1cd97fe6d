/* What the environment says about the hub and its cache, read as huggingface_hub reads it. */
#ifndef SL_STORE_HUB_SETTINGS_H
#define SL_STORE_HUB_SETTINGS_H

#include "store/hub/client.h"

sl_path sl_expand_home(const char *path); /* a leading ~/ */

sl_path sl_user_cache_folder(void); /* XDG_CACHE_HOME or its default */
sl_path sl_hub_cache_folder(void);

/* Fills in the client's settings. Fails if downloads are forbidden. */
sl_status sl_hub_configure(sl_hub_client *client, sl_error *error);

#endif
