# Installs placeguard @version@ in %USERPROFILE%\.local\bin, and adds that folder to your PATH.
# PLACEGUARD_DOWNLOAD_URL names another place to download from. PLACEGUARD_NO_MODIFY_PATH=1 leaves the PATH alone.

# In a block, so that `irm | iex` leaves nothing behind in the terminal.
& {
    $ErrorActionPreference = 'Stop'
    # Windows PowerShell downloads many times more slowly while it draws progress.
    $ProgressPreference = 'SilentlyContinue'

    [string]$release = 'https://github.com/@repository@/releases/download/v@version@'
    if ($env:PLACEGUARD_DOWNLOAD_URL) { $release = $env:PLACEGUARD_DOWNLOAD_URL }
    [string]$folder = Join-Path $env:USERPROFILE '.local\bin'
    [string]$program = Join-Path $folder 'placeguard.exe'
    [string]$scratch = Join-Path ([IO.Path]::GetTempPath()) "placeguard-$([Guid]::NewGuid())"
    [string]$archive = Join-Path $scratch '@archive@'

    $null = [IO.Directory]::CreateDirectory($scratch)
    try {
        Write-Output 'Downloading placeguard @version@'
        (New-Object Net.WebClient).DownloadFile("$release/@archive@", $archive)
        if ((Get-FileHash -LiteralPath $archive -Algorithm SHA256).Hash -ne '@checksum@') {
            throw 'The download has the wrong checksum, so nothing was installed. Try again.'
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($archive, $scratch)

        $null = [IO.Directory]::CreateDirectory($folder)
        # Windows lets a program that runs be renamed, but not overwritten.
        [string]$old = Join-Path $folder "placeguard-$([Guid]::NewGuid()).old"
        if ([IO.File]::Exists($program)) { [IO.File]::Move($program, $old) }
        try {
            [IO.File]::Copy((Join-Path $scratch 'placeguard.exe'), $program)
        } catch {
            if ([IO.File]::Exists($old)) { Move-Item -LiteralPath $old -Destination $program -Force }
            throw
        }
        Move-Item -LiteralPath $old -Destination $scratch -ErrorAction SilentlyContinue
    } finally {
        Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
    }
    Write-Output "Installed $program"

    if ($env:PLACEGUARD_NO_MODIFY_PATH -ne '1') {
        # Through the registry, which keeps an entry such as %JAVA_HOME%\bin as it was written.
        [Microsoft.Win32.RegistryKey]$key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        [string]$path = $key.GetValue('Path', '', 'DoNotExpandEnvironmentNames')
        if ($folder -notin $path.Split(';')) {
            $key.SetValue('Path', "$folder;$path".TrimEnd(';'), 'ExpandString')
            # Deleting a variable that is not there still tells Windows to read them all again.
            [Environment]::SetEnvironmentVariable('PLACEGUARD_INSTALLER', [NullString]::Value, 'User')
        }
        if ($folder -notin $env:Path.Split(';')) { $env:Path = "$folder;$env:Path" }
    }
    Write-Output 'Now run: placeguard setup'
}
