// Holds a worker to the setting user_memory.
#pragma once

// For the loop, at the start and after each change of the settings.
void quota_apply_settings(void);
