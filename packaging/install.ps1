# Installs git-agentnote and git-agentnote-full from a release, on Windows. `package.py` fills in the
# three values below. Written for Windows PowerShell 5.1 as well as PowerShell 7.
#
#   AGENTNOTE_INSTALL_DIR    where the programs go. The default, ~\.local\bin, is added to your Path
#   AGENTNOTE_DOWNLOAD_URL   a mirror of the release's files; the checksums still apply
#
# Under `irm | iex` this runs in the user's own shell. So it is one block, whose settings and names
# end with it, and it fails by `throw`, where `exit` would close the window.
& {
    $Version = '@VERSION@'
    $ReleaseUrl = '@URL@'
    $Checksums = '@CHECKSUMS@'

    $ErrorActionPreference = 'Stop'
    # In 5.1 the progress bar takes longer than the download.
    $ProgressPreference = 'SilentlyContinue'
    $Programs = 'git-agentnote-full.exe', 'git-agentnote.exe'

    function Get-ExpectedChecksum($Archive) {
        foreach ($Line in $Checksums -split '\r?\n') {
            $Checksum, $Name = $Line -split ' +'
            if ($Name -eq $Archive) {
                return $Checksum
            }
        }
        throw "release $Version has no program for Windows"
    }

    # Windows does not let a running program be replaced, but lets it be renamed. An agent's hook
    # or MCP server may be running the old one.
    function Install-Program($Source, $Destination) {
        if (Test-Path -LiteralPath $Destination) {
            [IO.File]::Move($Destination, "$Destination.$([Guid]::NewGuid().ToString('N')).old")
        }
        [IO.File]::Move($Source, $Destination)
    }

    function Remove-OldPrograms($Folder) {
        foreach ($Old in [IO.Directory]::GetFiles($Folder, 'git-agentnote*.exe.*.old')) {
            try {
                [IO.File]::Delete($Old)
            } catch {
                Write-Warning "$Old is left for the next install to remove: $_"
            }
        }
    }

    # Through the registry, because [Environment] would write each %VARIABLE% back expanded.
    function Add-ToUserPath($Folder) {
        $Key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        $Entries = @($Key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
        if ($Entries -notcontains $Folder) {
            $Key.SetValue('Path', (($Entries + $Folder) -join ';'), 'ExpandString')
            # Any change through [Environment] tells Explorer to read the variables again.
            [Environment]::SetEnvironmentVariable('AGENTNOTE_INSTALLING', '1', 'User')
            [Environment]::SetEnvironmentVariable('AGENTNOTE_INSTALLING', [NullString]::Value, 'User')
        }
        $Key.Close()
        $env:Path = "$env:Path;$Folder"
    }

    if ($env:OS -ne 'Windows_NT') {
        throw 'this installer is for Windows; use install.sh'
    }
    # Windows on Arm runs x86-64 programs too.
    $Archive = "git-agentnote-$Version-x86_64-pc-windows-msvc.zip"
    $Expected = Get-ExpectedChecksum $Archive

    $Folder = Join-Path $HOME '.local\bin'
    if ($env:AGENTNOTE_INSTALL_DIR) {
        $Folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($env:AGENTNOTE_INSTALL_DIR)
    }
    if ($env:AGENTNOTE_DOWNLOAD_URL) {
        $ReleaseUrl = $env:AGENTNOTE_DOWNLOAD_URL
    }
    $Url = "$($ReleaseUrl.TrimEnd('/'))/$Archive"

    $Staging = Join-Path $Folder ".git-agentnote.$([Guid]::NewGuid().ToString('N'))"
    [void][IO.Directory]::CreateDirectory($Staging)
    try {
        $Download = Join-Path $Staging $Archive
        try {
            # Not Invoke-WebRequest, which in 5.1 takes brackets in a folder's name for a pattern.
            (New-Object Net.WebClient).DownloadFile($Url, $Download)
        } catch {
            throw "cannot download ${Url}: $($_.Exception.GetBaseException().Message)"
        }
        if ((Get-FileHash -LiteralPath $Download -Algorithm SHA256).Hash -ne $Expected) {
            throw "$Url does not have the release's checksum; nothing was installed"
        }
        Add-Type -AssemblyName System.IO.Compression.FileSystem
        [IO.Compression.ZipFile]::ExtractToDirectory($Download, $Staging)

        # Programs that do not start must not replace ones that do.
        foreach ($Program in $Programs) {
            & (Join-Path $Staging $Program) --version | Out-Null
            if ($LASTEXITCODE -ne 0) {
                throw "the released $Program does not start on this machine"
            }
        }
        foreach ($Program in $Programs) {
            Install-Program (Join-Path $Staging $Program) (Join-Path $Folder $Program)
        }
        Remove-OldPrograms $Folder
    } finally {
        Remove-Item -LiteralPath $Staging -Recurse -Force
    }

    Write-Output "Installed git-agentnote $Version in $Folder."
    if (($env:PATH -split [IO.Path]::PathSeparator) -notcontains $Folder) {
        if ($env:AGENTNOTE_INSTALL_DIR) {
            Write-Output 'Add that folder to your Path: git and agents look for the program there.'
        } else {
            Add-ToUserPath $Folder
            Write-Output 'Added that folder to your Path. Restart your other terminals and your agents.'
        }
    }
}
