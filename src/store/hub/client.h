/* The hub's HTTP interface: what a file is, and its bytes. Both calls retry transient failures. */
#ifndef SL_STORE_HUB_CLIENT_H
#define SL_STORE_HUB_CLIENT_H

#include "base/files.h"
#include "base/log.h"

typedef enum {
    SL_TOKEN_SENT,      /* if there is one */
    SL_TOKEN_FORBIDDEN, /* by HF_HUB_DISABLE_IMPLICIT_TOKEN */
    SL_TOKEN_REFUSED,   /* by the hub, which answers without it */
} sl_token_use;

typedef struct {
    sl_path endpoint; /* "https://huggingface.co" */
    sl_path token;    /* "" for none; sent only to the endpoint's own scheme, host and port */
    sl_token_use token_use;
    const char *certificates;         /* a file, or NULL for the system's */
    long query_seconds, idle_seconds; /* how long to wait for a description, and for more bytes */
    int attempts; /* unless the hub limits our rate, which is always waited out */
    const sl_log *log;
    void *connection; /* start from NULL */
} sl_hub_client;

enum { SL_COMMIT_SIZE = 48 };

/* The commit and the tag are safe to use as file names. */
typedef struct {
    const char *name;
    sl_path url;
    bool exists;
    char commit[SL_COMMIT_SIZE];
    char tag[128]; /* SHA-256 of a large file, Git's hash of a small one, or a mirror's own label */
    int64_t size;  /* -1 if the server does not say */
} sl_hub_file;

/* A file that is not there is no error. `name` must outlast `file`. */
sl_status sl_hub_describe(sl_hub_client *client, const char *repository, const char *revision,
                          const char *name, sl_hub_file *file, sl_error *error);

/* Goes on from what an earlier download left. The file takes the name `path` once its size and hash
 * are right. */
sl_status sl_hub_download(sl_hub_client *client, const sl_hub_file *file, const char *path,
                          sl_error *error);

void sl_hub_disconnect(sl_hub_client *client);

#endif
