#pragma once

#include <csignal>
#include <pthread.h>
#include <system_error>

namespace warptally::agent {

/// Runs `function` on a detached thread, which never takes a signal that is meant for the program.
inline void startAgentThread(void *(*function)(void *), void *argument)
{
    sigset_t allSignals;
    sigset_t oldMask;
    ::sigfillset(&allSignals);
    ::pthread_sigmask(SIG_SETMASK, &allSignals, &oldMask);
    pthread_t thread{};
    const int error = ::pthread_create(&thread, nullptr, function, argument);
    ::pthread_sigmask(SIG_SETMASK, &oldMask, nullptr);
    if (error != 0)
        throw std::system_error(error, std::generic_category(), "cannot start a thread");
    ::pthread_detach(thread);
}

} // namespace warptally::agent
