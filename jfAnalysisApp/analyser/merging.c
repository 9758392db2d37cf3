#include "analyser/inside.h"

void jf_analyser_listen_for_hits(jf_analyser *analyser, jf_hit_listener *listener, void *context)
{
    pthread_mutex_lock(&analyser->lock);
    analyser->hit_listener = listener;
    analyser->hit_context = context;
    pthread_mutex_unlock(&analyser->lock);
}
