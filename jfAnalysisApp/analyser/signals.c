/* How one thread gives another something to do, or waits for it. */
#include "analyser/inside.h"

void jf_await_entries(jf_analyser *analyser, uint64_t count)
{
    while (analyser->finished < count)
        pthread_cond_wait(&analyser->progress, &analyser->lock);
}

void jf_call_input(jf_analyser *analyser)
{
    atomic_store(&analyser->input_called, true);
    pthread_cond_signal(&analyser->input_work);
}

void jf_call_output(jf_analyser *analyser)
{
    analyser->output_called = true;
    pthread_cond_signal(&analyser->output_work);
}

void jf_call_display(jf_analyser *analyser)
{
    if (analyser->display.post)
        pthread_cond_signal(&analyser->display_work);
    else
        jf_call_output(analyser);
}

void jf_request_display(jf_analyser *analyser)
{
    if (!analyser->display.is_due)
        jf_call_display(analyser);
    analyser->display.is_due = true;
}

uint64_t jf_request_display_now(jf_analyser *analyser)
{
    jf_call_display(analyser);
    return ++analyser->display.asked;
}
