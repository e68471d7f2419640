@echo off
rem What `launch` does, for Windows. The client finds this file by adding the ending itself.
setlocal

rem Nothing may be found relative to the working directory, which is the project.
set "PYTHONPATH="
set "PYTHONHOME="
set "NoDefaultCurrentDirectoryInExePath=1"

set "program="
for %%p in (subagent-reuse.exe) do set "program=%%~$PATH:p"
if defined program "%program%" %*
if defined program exit /b %errorlevel%

set "base=%CLAUDE_PLUGIN_DATA%"
if not defined base set "base=%~dp0.."
set "python=python.exe"
for %%p in (py.exe) do if not "%%~$PATH:p"=="" set "python=py.exe"
if not "%~1"=="hook" "%python%" -I "%~dp0own_copy.py" "%base%" <nul >&2 || exit /b 1

if not exist "%base%\ready" exit /b 0
set /p ready=<"%base%\ready"
"%base%\%ready%" -I -m subagent_reuse %*
